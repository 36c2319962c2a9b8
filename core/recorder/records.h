/* Builds the records that are not hot. They go into the buffer already packed, so a new kind of
 * record needs no change to the drain. */
#ifndef KERNLAP_CORE_RECORDER_RECORDS_H
#define KERNLAP_CORE_RECORDER_RECORDS_H

#include "core/buffer/layout.h"

/* RECORD_OF(POOL, pool, &message) is a Record with that body. */
#define RECORD_OF(CASE, member, message)                                                           \
    ((Klap__Record){.base = PROTOBUF_C_MESSAGE_INIT(&klap__record__descriptor),                    \
                    .body_case = KLAP__RECORD__BODY_##CASE,                                        \
                    .member = (message)})

/* The size, and then the bytes, of a Batch that holds just this record. */
size_t record_packed_size(const Klap__Record *record);
size_t record_pack(const Klap__Record *record, uint8_t *out_bytes);

/* The size of an ENTRY_PACKED, or 0 if it is too large for a chunk. */
uint32_t packed_entry_size(size_t packed_bytes);

static inline ProtobufCBinaryData bytes_of(const char *text, size_t length)
{
    return (ProtobufCBinaryData){length, (uint8_t *)text};
}

#endif
