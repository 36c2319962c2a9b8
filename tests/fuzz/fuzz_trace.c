/* An input that starts as a segment does is one. Checksums would stop nearly every change to that,
 * so any other input is a list of batches, each after its 16-bit length, and is framed here. */
#include <string.h>
#include <unistd.h>

#include "core/format/segment_writer.h"
#include "proto/trace.pb-c.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/scratch.h"

enum { LENGTH_BYTES = sizeof(uint16_t) };

static bool is_segment(const uint8_t *data, size_t size)
{
    return size >= SEGMENT_MAGIC_BYTES && memcmp(data, SEGMENT_MAGIC, SEGMENT_MAGIC_BYTES) == 0;
}

static size_t length_at(const uint8_t *data, size_t size, size_t at)
{
    uint16_t length;

    memcpy(&length, data + at, sizeof length);
    return length < size - at - LENGTH_BYTES ? length : size - at - LENGTH_BYTES;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static uint8_t batch[UINT16_MAX];

    if (size <= LENGTH_BYTES || size > max_size || is_segment(data, size))
        return LLVMFuzzerMutate(data, size, max_size);
    size_t chosen = seed % (size - LENGTH_BYTES), at = 0, end;
    while ((end = at + LENGTH_BYTES + length_at(data, size, at)) <= chosen)
        at = end;
    size_t length = length_at(data, size, at), room = max_size - size + length;
    if (room == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    memcpy(batch, data + at + LENGTH_BYTES, length);
    uint16_t new_length = (uint16_t)mutate_message(&klap__batch__descriptor, batch, length,
                                                   room < sizeof batch ? room : sizeof batch, seed);
    memmove(data + at + LENGTH_BYTES + new_length, data + end, size - end);
    memcpy(data + at, &new_length, LENGTH_BYTES);
    memcpy(data + at + LENGTH_BYTES, batch, new_length);
    return size - length + new_length;
}

static void write_frames(const char *path, const uint8_t *data, size_t size)
{
    static struct segment_writer writer;
    uint64_t file_bytes = 0;

    for (size_t at = 0, length; at + LENGTH_BYTES <= size; at += LENGTH_BYTES + length) {
        length = length_at(data, size, at);
        FUZZ_REQUIRE(segment_writer_append(&writer, path, &file_bytes, data + at + LENGTH_BYTES,
                                           length) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[PATH_MAX];
    size_t choice = 0;

    FUZZ_REQUIRE(segment_path(scratch_directory(), &(struct segment_name){1, 1, 0}, path));
    if (is_segment(data, size))
        scratch_write(path, data, size);
    else
        write_frames(path, data, size);
    for (size_t i = 0; i < size; i++)
        choice += data[i];
    scratch_analyse(path, choice);
    unlink(path);
    return 0;
}
