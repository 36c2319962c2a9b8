/* The pooling allocator behind simnpu_buffer_create(). */
#ifndef SIMNPU_POOL_H
#define SIMNPU_POOL_H

#include "simnpu.h"

struct simnpu_buffer {
    void *data;
    size_t size_bytes;
    unsigned size_class; /* The block has 2^size_class bytes. */
    size_t references;   /* The program's, and one for each use by an unfinished task. */
    struct simnpu_buffer *prev, *next;
};

/* These ignore NULL. */
void buffer_retain(struct simnpu_buffer *buffer);
void buffer_release(struct simnpu_buffer *buffer);

/* Tells a new subscriber what exists. */
void pool_announce(void);

void pool_forget_parent(void);

#endif
