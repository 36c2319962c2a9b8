/* The simulated NPU's models and collectives, without kernlap. */
#include <simnpu.h>

#include "tests/support/unit.h"

static const struct simnpu_task_options blocking = {.is_blocking = true};

static struct simnpu_stream *stream;
static struct simnpu_buffer *first, *second;

static struct simnpu_node relu(struct simnpu_buffer *input, struct simnpu_buffer *output)
{
    return (struct simnpu_node){
        .name = "relu",
        .op = {SIMNPU_RELU, .input = input, .output = output, .channels = 2, .side = 1}};
}

static void test_a_pass_computes_and_keeps_its_order(void)
{
    const struct simnpu_node node = relu(first, second);
    const float input[] = {-3, 5};
    float output[2];
    struct simnpu_model *model;

    REQUIRE(simnpu_model_load("m", stream, &node, 1, &model) == SIMNPU_OK);
    CHECK_EQUAL(simnpu_model_launch_next(model), SIMNPU_INVALID);
    CHECK_EQUAL(simnpu_model_begin(model, input), SIMNPU_OK);
    CHECK_EQUAL(simnpu_model_begin(model, input), SIMNPU_INVALID);
    CHECK_EQUAL(simnpu_model_end(model, output), SIMNPU_INVALID);
    CHECK_EQUAL(simnpu_model_launch_next(model), SIMNPU_OK);
    CHECK_EQUAL(simnpu_model_launch_next(model), SIMNPU_INVALID);
    REQUIRE(simnpu_model_end(model, output) == SIMNPU_OK);
    CHECK(output[0] == 0 && output[1] == 5);
    simnpu_model_unload(model);
}

static void test_a_broken_chain_does_not_load(void)
{
    struct simnpu_node nodes[] = {relu(first, second), relu(first, second)};
    struct simnpu_model *model;

    CHECK_EQUAL(simnpu_model_load("m", stream, nodes, 2, &model), SIMNPU_INVALID);
    nodes[0].op.channels = 3;
    CHECK_EQUAL(simnpu_model_load("m", stream, nodes, 1, &model), SIMNPU_TOO_SMALL);
    CHECK(model == NULL);
}

static void test_all_reduce_leaves_the_sum_in_both(void)
{
    float left[] = {1, 2}, right[] = {10, 20};

    simnpu_copy_to_device(stream, first, left, sizeof left, &blocking);
    simnpu_copy_to_device(stream, second, right, sizeof right, &blocking);
    CHECK_EQUAL(simnpu_all_reduce(stream, first, second, 3), SIMNPU_TOO_SMALL);
    CHECK_EQUAL(simnpu_all_reduce(stream, first, second, 2), SIMNPU_OK);
    simnpu_copy_to_host(stream, left, first, sizeof left, &blocking);
    simnpu_copy_to_host(stream, right, second, sizeof right, &blocking);
    CHECK(left[0] == 11 && left[1] == 22 && right[0] == 11 && right[1] == 22);
}

int main(void)
{
    if (simnpu_stream_create(&stream) || simnpu_buffer_create(sizeof(float[2]), &first) ||
        simnpu_buffer_create(sizeof(float[2]), &second))
        return 1;
    return RUN_TESTS(TEST(test_a_pass_computes_and_keeps_its_order),
                     TEST(test_a_broken_chain_does_not_load),
                     TEST(test_all_reduce_leaves_the_sum_in_both));
}
