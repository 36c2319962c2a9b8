#include "analysis/read_ahead.h"

/* A smaller batch is not worth a thread, and two larger ones could take too much memory. */
enum { LEAST_BATCH_BYTES = 64 << 10, MOST_BATCH_BYTES = 32 << 20 };

static void decode(void *user)
{
    struct read_ahead *ahead = user;

    ahead->next = segment_reader_take(ahead->reader, &ahead->next_bytes);
}

const Klap__Batch *read_ahead_next(struct read_ahead *ahead)
{
    klap__batch__free_unpacked(ahead->current, NULL);
    if (ahead->is_ahead)
        background_wait(&ahead->decoding);
    else
        decode(ahead);
    ahead->current = ahead->next;
    ahead->next = NULL;
    ahead->is_ahead =
        ahead->next_bytes >= LEAST_BATCH_BYTES && ahead->next_bytes <= MOST_BATCH_BYTES;
    if (ahead->is_ahead)
        background_start(&ahead->decoding, decode, ahead);
    return ahead->current;
}

void read_ahead_end(struct read_ahead *ahead)
{
    background_end(&ahead->decoding);
    klap__batch__free_unpacked(ahead->current, NULL);
    klap__batch__free_unpacked(ahead->next, NULL);
}
