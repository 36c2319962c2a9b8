/* Decodes a segment's next frame while the caller works on this one. */
#ifndef KERNLAP_ANALYSIS_READ_AHEAD_H
#define KERNLAP_ANALYSIS_READ_AHEAD_H

#include "analysis/base/background.h"
#include "core/format/segment_reader.h"

/* Set `reader`, zero the rest, and leave the reader alone until read_ahead_end(). */
struct read_ahead {
    struct segment_reader *reader;
    Klap__Batch *current, *next;
    size_t next_bytes;
    bool is_ahead;
    struct background decoding;
};

/* As segment_reader_next(). */
const Klap__Batch *read_ahead_next(struct read_ahead *ahead);
void read_ahead_end(struct read_ahead *ahead);

#endif
