/* Makes the buffer of a crashed process, and flips those of its bits that are set in the input.
 * The report must survive that, and the frames that were in the trace must stay. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/buffer/drain.h"
#include "tests/fuzz/scratch.h"

enum { PROCESS_ID = 7, CHUNK_COUNT = 5, USED_CHUNKS = 3 };

struct noise {
    const uint8_t *data;
    size_t size;
};

static void flip(struct noise *noise, void *target, size_t size)
{
    for (size_t i = 0; i < size && noise->size; i++, noise->size--)
        ((uint8_t *)target)[i] ^= *noise->data++;
}

static void add(struct chunk *chunk, enum entry_type type, uint32_t value, const void *body,
                size_t body_bytes)
{
    struct entry_head head = {type, (sizeof head + body_bytes + 7) / 8 * 8, value};
    struct entry_head *entry = chunk_room(chunk, head.size);

    *entry = head;
    memcpy(entry + 1, body, body_bytes);
    chunk_publish(chunk, entry, head.size);
}

static void add_name(struct chunk *chunk)
{
    Klap__Name name = KLAP__NAME__INIT;
    Klap__Record record = KLAP__RECORD__INIT, *records[] = {&record};
    Klap__Batch batch = KLAP__BATCH__INIT;
    uint8_t packed[64];

    name.id = 1;
    name.text = (ProtobufCBinaryData){4, (uint8_t *)"conv"};
    record.body_case = KLAP__RECORD__BODY_NAME;
    record.name = &name;
    batch.n_records = 1;
    batch.records = records;
    size_t size = klap__batch__pack(&batch, packed);
    add(chunk, ENTRY_PACKED, (uint32_t)size, packed, size);
}

static void add_work(struct chunk *chunk, uint64_t id)
{
    const uint32_t node = 1 << OPERATION_NAME_SHIFT | KLAP_SPAN_NODE;
    const uint64_t words[5] = {1000 * id, 1};
    const struct launch_row launch = {.id = id, .start_host_ticks = 1000 * id, .name = 1};

    add(chunk, ENTRY_THREAD, 0, words, sizeof(struct thread_entry) - sizeof(struct entry_head));
    add(chunk, ENTRY_OPEN_SPAN, node, words, sizeof *words);
    add(chunk, ENTRY_SPAN, OPERATION_ADOPT, words, sizeof *words + sizeof(struct klap_context));
    add(chunk, ENTRY_SPAN, KLAP_SPAN_STEP | OPERATION_HAS_VALUE, words, 2 * sizeof *words);
    add(chunk, ENTRY_LAUNCH, 0, &launch, sizeof launch);
    add(chunk, ENTRY_COMPLETION, 0, &(struct completion_row){.id = id},
        sizeof(struct completion_row));
    add(chunk, ENTRY_EVENT, 0, &(struct event_row){.time = 1000 * id}, sizeof(struct event_row));
    add(chunk, ENTRY_SPAN, OPERATION_END, words, sizeof *words);
}

static void fill(struct buffer *buffer, const struct trace_cursor *cursor)
{
    buffer->header->process_id = PROCESS_ID;
    buffer->header->committed = buffer->header->staged = *cursor;
    buffer->header->magic = BUFFER_MAGIC;
    add_name(buffer_take_chunk(buffer, true));
    struct chunk *sealed = buffer_take_chunk(buffer, false);
    add_work(sealed, 1);
    chunk_seal(sealed);
    add_work(buffer_take_chunk(buffer, false), 2);
}

static void spoil(struct buffer *buffer, struct noise *noise)
{
    struct buffer_header *header = buffer->header;
    struct chunk *chunks[USED_CHUNKS];
    size_t index = 0;

    for (size_t i = 0; i < USED_CHUNKS; i++)
        chunks[i] = buffer_next_taken(buffer, &index);
    for (size_t i = USED_CHUNKS; i-- > 0;)
        flip(noise, chunks[i], offsetof(struct chunk, payload) + chunks[i]->used + 16);
    flip(noise, &header->next_sequence, 2 * sizeof(uint64_t));
    flip(noise, header->losses, sizeof *header->losses);
    flip(noise, &header->committed,
         offsetof(struct buffer_header, next_sequence) - offsetof(struct buffer_header, committed));
    flip(noise, header, offsetof(struct buffer_header, trace_directory));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct drain drain;
    struct trace_cursor cursor = {.segment = {1, PROCESS_ID, 0}};
    Klap__Header header = KLAP__HEADER__INIT;
    char segment[PATH_MAX], path[PATH_MAX];
    struct buffer buffer;
    struct stat status;

    drain.directory = scratch_directory();
    header.pid = 1;
    header.process_id = PROCESS_ID;
    FUZZ_REQUIRE(segment_path(drain.directory, &cursor.segment, segment) &&
                 buffer_path(drain.directory, PROCESS_ID, path));
    FUZZ_REQUIRE(drain_create_segment(&drain, &header, &cursor) == 0 &&
                 buffer_create(&buffer, path, (uint64_t)CHUNK_COUNT * CHUNK_BYTES) == 0);
    fill(&buffer, &cursor);
    spoil(&buffer, &(struct noise){data, size});
    buffer_unmap(&buffer);

    scratch_analyse(drain.directory, size);
    FUZZ_REQUIRE(stat(segment, &status) == 0 && (uint64_t)status.st_size >= cursor.size_bytes);
    FUZZ_REQUIRE(size || access(path, F_OK) != 0);
    unlink(segment);
    unlink(path);
    return 0;
}
