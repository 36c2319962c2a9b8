/* Moves records from a buffer to its trace: in the process, and after a crash outside it.
 *
 * A batch is staged in the buffer, written, and then committed with one store. Whoever takes over
 * cuts the segment back to the last commit, so a record is written exactly once.
 *
 * Not thread-safe. Functions return 0 or an errno; after a failure the records are still there. */
#ifndef KERNLAP_CORE_BUFFER_DRAIN_H
#define KERNLAP_CORE_BUFFER_DRAIN_H

#include "core/buffer/buffer.h"
#include "core/buffer/encoder.h"
#include "core/format/segment_writer.h"

enum { DEFAULT_BATCH_BYTES = 1 << 20 };

/* Set the first three, and zero what is not needed. */
struct drain {
    struct buffer *buffer;
    const char *directory; /* NULL: write no file. */
    bool can_sample_clock; /* False after a reboot. */

    /* Gets each packed batch once it is written. Or NULL. */
    void (*observe)(void *observer, const void *batch, size_t size_bytes);
    void *observer;

    size_t batch_limit_bytes; /* Of entries in a batch. 0: the default. */
    struct encoder encoder;
    struct segment_writer writer;
    ARRAY(struct chunk *) chunks;
    uint64_t written_losses[MAX_LOSSES];
    uint64_t damaged_chunks; /* In the batch that is being written. */
};

void drain_free(struct drain *drain);

/* Writes the header frame of a new segment, and moves `cursor` to its end. Needs no buffer. */
int drain_create_segment(struct drain *drain, Klap__Header *header, struct trace_cursor *cursor);

/* Goes on in the next segment. */
int drain_rotate(struct drain *drain, Klap__Header *header);

/* Writes one batch of what is in the buffer, if there is any. `*out_has_more` says whether the
 * batch was full. */
int drain_batch(struct drain *drain, bool *out_has_more);

/* The same for control chunks alone. */
int drain_control_batch(struct drain *drain, bool *out_has_more);

/* Writes a batch of packed records that are not in the buffer. */
int drain_packed(struct drain *drain, const void *bytes, size_t count);

/* Writes the last batch, and removes the buffer's file. */
int drain_end(struct drain *drain, Klap__Ending ending);

/* Finishes or undoes the write that a dead process was in the middle of. */
int drain_take_over(struct drain *drain);

#endif
