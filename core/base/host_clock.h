/* The host's counter, and its relation to CLOCK_MONOTONIC_RAW. */
#ifndef KERNLAP_CORE_BASE_HOST_CLOCK_H
#define KERNLAP_CORE_BASE_HOST_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "proto/trace.pb-c.h"

enum host_counter { HOST_COUNTER_CLOCK, HOST_COUNTER_CYCLES };

/* The cycle counter, if the kernel itself keeps time with it. */
enum host_counter host_counter_detect(void);
const char *host_counter_name(enum host_counter counter);

static inline int64_t host_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The processor may run this a little before or after its neighbours. */
static inline uint64_t host_cycles(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return (uint64_t)host_clock_ns(CLOCK_MONOTONIC_RAW);
#endif
}

static inline void host_cycles_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
}

/* May run early, which is safe for the start of a bracket. It cannot run after a later clock read,
 * system call or store, since those wait for the instructions before them. */
static inline uint64_t host_counter_read_early(enum host_counter counter)
{
    return counter == HOST_COUNTER_CYCLES ? host_cycles()
                                          : (uint64_t)host_clock_ns(CLOCK_MONOTONIC_RAW);
}

/* Waits for earlier instructions first, so it can end a bracket too. */
static inline uint64_t host_counter_read(enum host_counter counter)
{
    host_cycles_fence();
    return host_counter_read_early(counter);
}

Klap__HostSample host_counter_sample(enum host_counter counter);

/* `clock` minus CLOCK_MONOTONIC_RAW. */
int64_t host_clock_offset_ns(clockid_t clock);

enum { BOOT_ID_BYTES = 40 };

/* Identifies this boot, within which the counter and the clock never restart. Empty if unknown. */
void host_boot_id(char out_id[BOOT_ID_BYTES]);

#endif
