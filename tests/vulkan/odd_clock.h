/* A device clock unlike the host's: 52.08 ns a tick, 36 bits, and 200 ppm fast. lavapipe's own is
 * CLOCK_MONOTONIC, which would hide any mistake in scaling or unwrapping. */
#ifndef KERNLAP_TESTS_VULKAN_ODD_CLOCK_H
#define KERNLAP_TESTS_VULKAN_ODD_CLOCK_H

#include <stdint.h>

#define ODD_PERIOD_NS 52.08
#define ODD_VALID_BITS 36

/* Turns a reading of lavapipe's clock into the true time, in CLOCK_MONOTONIC_RAW. */
int64_t odd_clock_true_ns(uint64_t lavapipe_ns);

/* Makes the counter wrap at this time, unless an earlier call has settled when. */
void odd_clock_wrap_at(int64_t true_ns);

uint64_t odd_clock_ticks(int64_t true_ns);
int64_t odd_clock_now_ns(void);

#endif
