#include "core/recorder/records.h"

static Klap__Batch batch_of(const Klap__Record **record)
{
    Klap__Batch batch = KLAP__BATCH__INIT;

    batch.n_records = 1;
    batch.records = (Klap__Record **)record;
    return batch;
}

size_t record_packed_size(const Klap__Record *record)
{
    Klap__Batch batch = batch_of(&record);

    return klap__batch__get_packed_size(&batch);
}

size_t record_pack(const Klap__Record *record, uint8_t *out_bytes)
{
    Klap__Batch batch = batch_of(&record);

    return klap__batch__pack(&batch, out_bytes);
}

uint32_t packed_entry_size(size_t packed_bytes)
{
    size_t size = (sizeof(struct entry_head) + packed_bytes + 7) & ~(size_t)7;

    return size <= MAX_ENTRY_BYTES ? (uint32_t)size : 0;
}
