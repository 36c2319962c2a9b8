#include "core/buffer/drain.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void drain_free(struct drain *drain)
{
    encoder_free(&drain->encoder);
    segment_writer_free(&drain->writer);
    free(drain->chunks.items);
}

static void apply_staged(struct buffer *buffer)
{
    size_t index = 0;

    for (struct chunk *chunk; (chunk = buffer_next_taken(buffer, &index));) {
        chunk->drained = chunk->staged;
        if (chunk->staged_whole)
            buffer_release_chunk(buffer, chunk);
    }
    buffer->header->committed = buffer->header->staged;
    atomic_store(&buffer->header->is_committing, false);
}

static void commit(struct buffer *buffer, const struct trace_cursor *cursor)
{
    buffer->header->staged = *cursor;
    buffer->header->staged.checksum = cursor_checksum(cursor);
    atomic_store(&buffer->header->is_committing, true);
    apply_staged(buffer);
}

static void unstage(struct buffer *buffer)
{
    size_t index = 0;

    for (struct chunk *chunk; (chunk = buffer_next_taken(buffer, &index));) {
        chunk->staged = chunk->drained;
        chunk->staged_whole = false;
    }
}

static int append(struct drain *drain, const Klap__Batch *batch, struct trace_cursor *cursor)
{
    char path[PATH_MAX];

    if (!encoder_pack(&drain->encoder, *batch))
        return ENOMEM;
    if (!drain->directory)
        return 0;
    if (!segment_path(drain->directory, &cursor->segment, path))
        return ENAMETOOLONG;
    return segment_writer_append(&drain->writer, path, &cursor->size_bytes,
                                 drain->encoder.packed.items, drain->encoder.packed.count);
}

int drain_create_segment(struct drain *drain, Klap__Header *header, struct trace_cursor *cursor)
{
    Klap__Batch batch = KLAP__BATCH__INIT;

    header->segment = cursor->segment.index;
    batch.header = header;
    cursor->size_bytes = 0;
    encoder_reset(&drain->encoder);
    memset(drain->written_losses, 0, sizeof drain->written_losses);
    int failure = append(drain, &batch, cursor);
    cursor->checksum = cursor_checksum(cursor);
    return failure;
}

int drain_rotate(struct drain *drain, Klap__Header *header)
{
    struct trace_cursor cursor = drain->buffer->header->committed;

    cursor.segment.index++;
    int failure = drain_create_segment(drain, header, &cursor);
    if (!failure)
        commit(drain->buffer, &cursor);
    return failure;
}

static ProtobufCBinaryData bounded_text(const char *text, size_t capacity)
{
    return (ProtobufCBinaryData){strnlen(text, capacity), (uint8_t *)text};
}

static uint64_t loss_count(const struct drain *drain, size_t slot)
{
    /* Pairs with the release that first counts in a slot, after its text is written. */
    return atomic_load_explicit(&drain->buffer->header->losses[slot].count, memory_order_acquire);
}

static bool has_new_losses(const struct drain *drain)
{
    for (size_t i = 0; i < MAX_LOSSES; i++)
        if (loss_count(drain, i) != drain->written_losses[i])
            return true;
    return false;
}

/* Writes and commits what is in the encoder. */
static int write_batch(struct drain *drain, Klap__Ending ending)
{
    struct buffer_header *header = drain->buffer->header;
    struct trace_cursor cursor = header->committed;
    Klap__Batch batch = KLAP__BATCH__INIT;
    Klap__HostSample sample;
    Klap__Loss losses[MAX_LOSSES], *loss_pointers[MAX_LOSSES];
    uint64_t counts[MAX_LOSSES];

    for (size_t i = 0; i < MAX_LOSSES; i++) {
        counts[i] = loss_count(drain, i);
        if (counts[i] == drain->written_losses[i] && (!ending || !counts[i]))
            continue;
        klap__loss__init(&losses[i]);
        losses[i].what = bounded_text(header->losses[i].what, sizeof header->losses[i].what);
        losses[i].cause = bounded_text(header->losses[i].cause, sizeof header->losses[i].cause);
        losses[i].count = counts[i];
        loss_pointers[batch.n_losses++] = &losses[i];
    }
    batch.losses = loss_pointers;
    batch.sequence = ++cursor.sequence;
    batch.ending = ending;
    cursor.has_ended = ending != KLAP__ENDING__ENDING_NONE;
    if (drain->can_sample_clock) {
        sample = host_counter_sample(header->counter);
        batch.host_sample = &sample;
    }
    int failure = append(drain, &batch, &cursor);
    if (failure)
        return failure;
    commit(drain->buffer, &cursor);
    memcpy(drain->written_losses, counts, sizeof counts);
    if (drain->observe)
        drain->observe(drain->observer, drain->encoder.packed.items, drain->encoder.packed.count);
    return 0;
}

static int compare_sequences(const void *left, const void *right)
{
    const struct chunk *a = *(struct chunk *const *)left, *b = *(struct chunk *const *)right;

    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* Stages the oldest chunks of one kind, up to the batch's limit, and appends them to the list. */
static bool stage(struct drain *drain, bool is_control, bool *out_has_more)
{
    /* A chunk taken after this may follow entries that the scan has already passed over. */
    uint64_t horizon =
        atomic_load_explicit(&drain->buffer->header->next_sequence, memory_order_acquire);
    size_t limit = drain->batch_limit_bytes ? drain->batch_limit_bytes : DEFAULT_BATCH_BYTES;
    size_t first = drain->chunks.count, index = 0, bytes = 0, at;

    if (!ARRAY_RESERVE(&drain->chunks, drain->buffer->chunk_count + 1))
        return false;
    for (struct chunk *chunk; (chunk = buffer_next_taken(drain->buffer, &index));)
        if ((chunk->is_control != 0) == is_control && chunk->sequence < horizon)
            drain->chunks.items[drain->chunks.count++] = chunk;
    qsort(drain->chunks.items + first, drain->chunks.count - first, sizeof(struct chunk *),
          compare_sequences);
    for (at = first; at < drain->chunks.count && bytes < limit; at++) {
        struct chunk *chunk = drain->chunks.items[at];

        chunk->staged_whole =
            atomic_load_explicit(&chunk->state, memory_order_acquire) == CHUNK_SEALED;
        chunk->staged = atomic_load_explicit(&chunk->used, memory_order_acquire);
        if (chunk->staged > CHUNK_PAYLOAD_BYTES || chunk->staged < chunk->drained) {
            chunk->staged = 0;
            chunk->staged_whole = true;
            drain->damaged_chunks++;
        } else {
            bytes += chunk->staged - chunk->drained;
        }
    }
    *out_has_more |= at < drain->chunks.count;
    drain->chunks.count = at;
    return true;
}

static int encode_staged(struct drain *drain, bool *out_has_entries)
{
    encoder_reset(&drain->encoder);
    for (size_t i = 0; i < drain->chunks.count; i++) {
        struct chunk *chunk = drain->chunks.items[i];
        bool is_damaged;

        if (chunk->staged <= chunk->drained)
            continue;
        if (!encoder_add_chunk(&drain->encoder, chunk, chunk->drained, chunk->staged, &is_damaged))
            return ENOMEM;
        drain->damaged_chunks += is_damaged;
        *out_has_entries = true;
    }
    return 0;
}

static void count_damage(struct drain *drain)
{
    struct loss_slot *slot = &drain->buffer->header->losses[MAX_LOSSES - 1];

    snprintf(slot->what, sizeof slot->what, LOST_FRAMES);
    snprintf(slot->cause, sizeof slot->cause, "the buffer was damaged, perhaps by a stray write");
    slot->count += drain->damaged_chunks;
}

static int drain_chunks(struct drain *drain, bool is_control_only, bool *out_has_more)
{
    bool has_entries = false;
    int failure = ENOMEM;

    *out_has_more = false;
    drain->chunks.count = drain->damaged_chunks = 0;
    /* Control chunks are read second, so that they define every name that the others use. */
    if ((is_control_only || stage(drain, false, out_has_more)) && stage(drain, true, out_has_more))
        failure = encode_staged(drain, &has_entries);
    if (!failure && (has_entries || has_new_losses(drain)))
        failure = write_batch(drain, KLAP__ENDING__ENDING_NONE);
    else if (!failure)
        commit(drain->buffer, &drain->buffer->header->committed);
    if (failure)
        unstage(drain->buffer);
    else if (drain->damaged_chunks)
        count_damage(drain);
    return failure;
}

int drain_batch(struct drain *drain, bool *out_has_more)
{
    return drain_chunks(drain, false, out_has_more);
}

int drain_control_batch(struct drain *drain, bool *out_has_more)
{
    return drain_chunks(drain, true, out_has_more);
}

int drain_packed(struct drain *drain, const void *bytes, size_t count)
{
    encoder_reset(&drain->encoder);
    if (!encoder_add_packed(&drain->encoder, bytes, count))
        return ENOMEM;
    return write_batch(drain, KLAP__ENDING__ENDING_NONE);
}

int drain_end(struct drain *drain, Klap__Ending ending)
{
    encoder_reset(&drain->encoder);
    int failure = drain->buffer->header->committed.has_ended ? 0 : write_batch(drain, ending);
    if (!failure && *drain->buffer->path)
        unlink(drain->buffer->path);
    return failure;
}

static int cut_back(const char *directory, struct trace_cursor *cursor)
{
    struct stat status;
    char path[PATH_MAX];
    int failure = 0;

    if (!segment_path(directory, &cursor->segment, path))
        return ENAMETOOLONG;
    int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno;
    if (fstat(fd, &status) != 0 ||
        ((uint64_t)status.st_size > cursor->size_bytes && ftruncate(fd, (off_t)cursor->size_bytes)))
        failure = errno;
    else if ((uint64_t)status.st_size < cursor->size_bytes)
        cursor->size_bytes = (uint64_t)status.st_size;
    cursor->checksum = cursor_checksum(cursor);
    close(fd);
    return failure;
}

int drain_take_over(struct drain *drain)
{
    struct buffer_header *header = drain->buffer->header;
    bool is_committing = atomic_load(&header->is_committing);
    const struct trace_cursor *cursor = is_committing ? &header->staged : &header->committed;

    if (cursor->checksum != cursor_checksum(cursor) ||
        cursor->segment.process_id != header->process_id)
        return EPROTO;
    if (is_committing)
        apply_staged(drain->buffer);
    unstage(drain->buffer);
    header->next_sequence = UINT64_MAX; /* No chunk is too new, whatever its number says. */
    return drain->directory ? cut_back(drain->directory, &header->committed) : 0;
}
