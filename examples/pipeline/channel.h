/* A queue of frames from one thread to another. Nothing here knows of kernlap. */
#ifndef KERNLAP_EXAMPLES_PIPELINE_CHANNEL_H
#define KERNLAP_EXAMPLES_PIPELINE_CHANNEL_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stddef.h>

/* The limiter lets no more frames into the pipeline, so no channel can overflow. */
enum { FRAMES_IN_FLIGHT = 3 };

struct frame;

struct channel {
    struct frame *frames[FRAMES_IN_FLIGHT];
    atomic_size_t put_count, taken_count;
    sem_t filled;
};

void channel_init(struct channel *channel);
size_t channel_length(const struct channel *channel);
void channel_put(struct channel *channel, struct frame *frame);

/* Waits for a frame. */
struct frame *channel_take(struct channel *channel);

#endif
