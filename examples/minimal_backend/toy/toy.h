/* A simulated accelerator with one in-order queue, whose jobs only take time. It is thread-safe. */
#ifndef TOY_H
#define TOY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TOY_API __attribute__((visibility("default")))

#define TOY_CLOCK_HZ 24000000
#define TOY_REMEMBERED_JOBS 4096

/* Jobs count from 1. */
typedef uint64_t toy_job;

enum toy_job_state { TOY_UNFINISHED, TOY_FINISHED, TOY_FORGOTTEN };

struct toy_api {
    toy_job (*submit)(const char *name, uint32_t duration_us); /* 0 if it has no name. */
    void (*wait)(toy_job job);
    /* Gives the clock's readings if the job is TOY_FINISHED. */
    enum toy_job_state (*query)(toy_job job, uint32_t *out_start_ticks, uint32_t *out_end_ticks);
    uint32_t (*read_clock)(void);
    void *(*allocate)(size_t size_bytes);
    void (*release)(void *memory);
};

/* The first call loads the library that the variable TOY_LAYER names, if any. */
TOY_API const struct toy_api *toy_open(void);
TOY_API bool toy_is_open(void);

/* Defined by a layer, which may replace entries of `api` with its own. */
TOY_API void toy_layer_install(struct toy_api *api);

#endif
