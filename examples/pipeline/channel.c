#include "channel.h"

void channel_init(struct channel *channel)
{
    sem_init(&channel->filled, 0, 0);
}

size_t channel_length(const struct channel *channel)
{
    return channel->put_count - channel->taken_count;
}

void channel_put(struct channel *channel, struct frame *frame)
{
    channel->frames[channel->put_count++ % FRAMES_IN_FLIGHT] = frame;
    sem_post(&channel->filled);
}

struct frame *channel_take(struct channel *channel)
{
    while (sem_wait(&channel->filled) != 0)
        continue; /* A signal came. */
    return channel->frames[channel->taken_count++ % FRAMES_IN_FLIGHT];
}
