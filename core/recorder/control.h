/* The control stream: descriptions, calibration and memory. Its records have one order across
 * threads, and may use the buffer's reserve.
 *
 * Descriptions are also kept in a catalog, in every state, so that each segment can open with them.
 *
 * Everything but the first four functions needs the lock. */
#ifndef KERNLAP_CORE_RECORDER_CONTROL_H
#define KERNLAP_CORE_RECORDER_CONTROL_H

#include "core/buffer/drain.h"
#include "core/recorder/losses.h"
#include "core/recorder/records.h"

void control_lock(void);
/* For the drain, which soon gives up, since the holder may be waiting for it. Writes then
 * never wait. */
bool control_try_lock(void);
void control_unlock(void);
bool control_is_free_within(int64_t limit_ns);

/* Does nothing when off. Counts `loss` and returns false if the record is dropped. */
bool control_write(const Klap__Record *record, enum loss loss);

/* Adds a record to the catalog and to the trace. It may be of any size up to a batch's. */
void control_describe(Klap__Record *record);

/* Whether the trace lacks a description, as when one did not fit into the buffer. These two need
 * no lock. */
bool control_catalog_is_behind(void);
void control_catalog_set_behind(void);

/* A copy of the catalog, as packed batches that are written without the lock. */
struct catalog_copy {
    ARRAY(uint8_t) bytes;
    ARRAY(size_t) batch_ends;
};

bool control_copy_catalog(struct catalog_copy *out_copy);

/* Writes the copy, and frees it. Needs no lock. Returns 0 or an errno. */
int catalog_copy_write(struct catalog_copy *copy, struct drain *drain);

#endif
