/* A segment that is cut or damaged at each of its bytes in turn. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/format/segment_reader.h"
#include "core/format/segment_writer.h"
#include "tests/support/unit.h"

enum { FRAME_COUNT = 8, NOISE_BYTES = 60, ALL_FRAMES = (1 << FRAME_COUNT) - 1 };

static char directory[] = "/tmp/kernlap-segment-XXXXXX", path[PATH_MAX];
static uint64_t frame_ends[FRAME_COUNT];

static void write_segment(void)
{
    struct segment_writer writer = {0};
    uint8_t noise[NOISE_BYTES], packed[2 * NOISE_BYTES];
    uint64_t size_bytes = 0;
    unsigned seed = 1;

    for (size_t i = 0; i < FRAME_COUNT; i++) {
        Klap__Loss loss = KLAP__LOSS__INIT, *losses[] = {&loss};
        Klap__Batch batch = KLAP__BATCH__INIT;

        /* Every other frame compresses, and the rest are stored as they are. */
        for (size_t j = 0; j < NOISE_BYTES; j++)
            noise[j] = (uint8_t)(i % 2 ? (size_t)rand_r(&seed) : j % 3);
        loss.what = (ProtobufCBinaryData){NOISE_BYTES, noise};
        batch.sequence = i;
        batch.n_losses = 1;
        batch.losses = losses;
        CHECK_EQUAL(segment_writer_append(&writer, path, &size_bytes, packed,
                                          klap__batch__pack(&batch, packed)),
                    0);
        frame_ends[i] = size_bytes;
    }
    segment_writer_free(&writer);
}

/* Returns a bit for each frame that was read. */
static unsigned read_frames(uint64_t size_bytes, uint64_t *out_damage)
{
    struct segment_reader *reader;
    unsigned frames = 0;

    REQUIRE(segment_reader_open(path, size_bytes, &reader, NULL) == KLAP_OK);
    for (const Klap__Batch *batch; (batch = segment_reader_next(reader));) {
        REQUIRE(batch->sequence < FRAME_COUNT && !(frames >> batch->sequence));
        frames |= 1U << batch->sequence;
    }
    *out_damage = segment_reader_damage(reader);
    segment_reader_close(reader);
    return frames;
}

static unsigned frames_within(uint64_t size_bytes)
{
    unsigned count = 0;

    while (count < FRAME_COUNT && frame_ends[count] <= size_bytes)
        count++;
    return count;
}

static void test_a_cut_at_any_byte_keeps_the_whole_frames(void)
{
    write_segment();
    for (uint64_t size = frame_ends[FRAME_COUNT - 1] + 1, damage; size-- > 0;) {
        unsigned whole = frames_within(size);

        REQUIRE(truncate(path, (off_t)size) == 0);
        CHECK_EQUAL(read_frames(UINT64_MAX, &damage), (1U << whole) - 1);
        CHECK_EQUAL(damage, size != (whole ? frame_ends[whole - 1] : SEGMENT_PREAMBLE_BYTES));
    }
    unlink(path);
}

static void flip(int fd, uint64_t offset, unsigned bit)
{
    uint8_t byte = 0;

    REQUIRE(pread(fd, &byte, 1, (off_t)offset) == 1);
    byte ^= 1U << bit;
    REQUIRE(pwrite(fd, &byte, 1, (off_t)offset) == 1);
}

static void test_a_flip_of_any_bit_costs_at_most_its_frame(void)
{
    write_segment();
    int fd = open(path, O_RDWR | O_CLOEXEC);
    for (uint64_t at = SEGMENT_PREAMBLE_BYTES, damage; at < frame_ends[FRAME_COUNT - 1]; at++)
        for (unsigned bit = 0; bit < 8; bit++) {
            flip(fd, at, bit);
            unsigned frames = read_frames(UINT64_MAX, &damage);
            CHECK_EQUAL(frames | 1U << frames_within(at), ALL_FRAMES);
            CHECK_EQUAL(damage, frames != ALL_FRAMES);
            flip(fd, at, bit);
        }
    close(fd);
    unlink(path);
}

int main(void)
{
    if (!mkdtemp(directory))
        return EXIT_FAILURE;
    snprintf(path, sizeof path, "%s/segment", directory);
    int status = RUN_TESTS(TEST(test_a_cut_at_any_byte_keeps_the_whole_frames),
                           TEST(test_a_flip_of_any_bit_costs_at_most_its_frame));
    rmdir(directory);
    return status;
}
