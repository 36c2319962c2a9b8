#include "stages.h"

#include <inttypes.h>
#include <simnpu.h>
#include <time.h>

#include "examples/demo/device.h"
#include "examples/demo/fail.h"

enum { SMALL_PIXELS = SMALL_SIDE * SMALL_SIDE, NS_PER_S = 1000000000 };

static const struct device *opencl;
static void *shrinker_queue;
static struct operation shrinker = {
    .op = OP_MAX_POOL, .input_shape = {1, IMAGE_SIDE}, .output_shape = {1, SMALL_SIDE}};

static const struct simnpu_task_options blocking = {.is_blocking = true};
static struct simnpu_stream *classifier_stream;
static struct simnpu_operator classifier = {
    .type = SIMNPU_DENSE, .channels = 1, .side = SMALL_SIDE, .output_channels = QUADRANTS};

static int quadrant_of(int pixel, int side)
{
    return 2 * (pixel / side >= side / 2) + (pixel % side >= side / 2);
}

static void draw(struct frame *frame, int64_t extra_ns)
{
    (void)extra_ns;
    for (int pixel = 0; pixel < IMAGE_SIDE * IMAGE_SIDE; pixel++)
        frame->image[pixel] = quadrant_of(pixel, IMAGE_SIDE) == frame->number % QUADRANTS ? 1 : 0;
}

static void shrink(struct frame *frame, int64_t extra_ns)
{
    (void)extra_ns;
    opencl->write(shrinker_queue, shrinker.input, frame->image, sizeof frame->image);
    opencl->launch(shrinker_queue, &shrinker);
    opencl->read(shrinker_queue, shrinker.output, frame->small_image, sizeof frame->small_image);
}

static void open_shrinker(void)
{
    static struct frame blank;

    opencl = device_find("opencl");
    opencl->open();
    shrinker_queue = opencl->queue_create();
    shrinker.input = opencl->buffer_create(sizeof blank.image);
    shrinker.output = opencl->buffer_create(sizeof blank.small_image);
    /* A driver may compile at the first launch, and no frame should wait for that. */
    shrink(&blank, 0);
}

static void close_shrinker(void)
{
    opencl->buffer_destroy(shrinker.input);
    opencl->buffer_destroy(shrinker.output);
    opencl->queue_destroy(shrinker_queue);
    opencl->close();
}

static void check_npu(enum simnpu_status status)
{
    if (status != SIMNPU_OK)
        fail("the simulated NPU failed: %s", simnpu_status_text(status));
}

static struct simnpu_buffer *upload(const void *values, size_t size_bytes)
{
    struct simnpu_buffer *buffer;

    check_npu(simnpu_buffer_create(size_bytes, &buffer));
    check_npu(simnpu_copy_to_device(classifier_stream, buffer, values, size_bytes, &blocking));
    return buffer;
}

static void open_classifier(void)
{
    static float weights[QUADRANTS][SMALL_PIXELS], bias[QUADRANTS];

    for (int pixel = 0; pixel < SMALL_PIXELS; pixel++)
        weights[quadrant_of(pixel, SMALL_SIDE)][pixel] = 1;
    check_npu(simnpu_stream_create(&classifier_stream));
    check_npu(simnpu_buffer_create(SMALL_PIXELS * sizeof(float), &classifier.input));
    check_npu(simnpu_buffer_create(QUADRANTS * sizeof(float), &classifier.output));
    classifier.weights = upload(weights, sizeof weights);
    classifier.bias = upload(bias, sizeof bias);
}

static void classify(struct frame *frame, int64_t extra_ns)
{
    /* It stands for the layers of a real network. */
    const struct simnpu_operator busy = {.type = SIMNPU_BUSY, .duration_ns = extra_ns};

    check_npu(simnpu_copy_to_device(classifier_stream, classifier.input, frame->small_image,
                                    sizeof frame->small_image, NULL));
    if (extra_ns)
        check_npu(simnpu_launch(classifier_stream, &busy, NULL));
    check_npu(simnpu_launch(classifier_stream, &classifier, NULL));
    check_npu(simnpu_copy_to_host(classifier_stream, frame->scores, classifier.output,
                                  sizeof frame->scores, &blocking));
}

static void close_classifier(void)
{
    simnpu_stream_destroy(classifier_stream);
    simnpu_buffer_destroy(classifier.input);
    simnpu_buffer_destroy(classifier.output);
    simnpu_buffer_destroy(classifier.weights);
    simnpu_buffer_destroy(classifier.bias);
    simnpu_pool_trim();
}

static void check_result(struct frame *frame, int64_t extra_ns)
{
    for (int quadrant = 0; quadrant < QUADRANTS; quadrant++)
        if ((frame->scores[quadrant] > 0) != (quadrant == frame->number % QUADRANTS))
            fail("frame %" PRId64 " has a wrong score for quadrant %d", frame->number, quadrant);
    if (extra_ns)
        nanosleep(&(struct timespec){extra_ns / NS_PER_S, extra_ns % NS_PER_S}, NULL);
}

const struct stage source_stage = {.process = draw};
const struct stage preprocess_stage = {open_shrinker, shrink, close_shrinker};
const struct stage inference_stage = {open_classifier, classify, close_classifier};
const struct stage sink_stage = {.process = check_result};
