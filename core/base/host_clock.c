#include "core/base/host_clock.h"

#include <stdio.h>
#include <string.h>

#if defined(__aarch64__)
#define CYCLES_NAME "cntvct"
#define CYCLES_CLOCKSOURCE "arch_sys_counter"
#else
#define CYCLES_NAME "tsc"
#define CYCLES_CLOCKSOURCE "tsc"
#endif

enum { SAMPLE_TRIES = 5 };

static void read_first_line(const char *path, char *out_line, int capacity)
{
    FILE *file = fopen(path, "re");

    if (!file || !fgets(out_line, capacity, file))
        *out_line = '\0';
    out_line[strcspn(out_line, "\n")] = '\0';
    if (file)
        fclose(file);
}

enum host_counter host_counter_detect(void)
{
    char source[32];

    read_first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                    sizeof source);
    return strcmp(source, CYCLES_CLOCKSOURCE) == 0 ? HOST_COUNTER_CYCLES : HOST_COUNTER_CLOCK;
}

const char *host_counter_name(enum host_counter counter)
{
    return counter == HOST_COUNTER_CYCLES ? CYCLES_NAME : "clock_gettime";
}

/* One tick of the counter, by which any reading may be late. A TSC may advance in steps of 10 ns.
 */
static int64_t cycles_step_ns(void)
{
#if defined(__aarch64__)
    uint64_t hertz;
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    return hertz ? (int64_t)(1000000000 / hertz) + 1 : 1000;
#else
    return 10;
#endif
}

Klap__HostSample host_counter_sample(enum host_counter counter)
{
    Klap__HostSample best = KLAP__HOST_SAMPLE__INIT;

    if (counter != HOST_COUNTER_CYCLES) {
        best.time_ns = host_clock_ns(CLOCK_MONOTONIC_RAW);
        best.host_ticks = (uint64_t)best.time_ns;
        return best;
    }
    for (int i = 0; i < SAMPLE_TRIES; i++) {
        int64_t before_ns = host_clock_ns(CLOCK_MONOTONIC_RAW);
        uint64_t ticks = host_counter_read(counter);
        int64_t half_ns = (host_clock_ns(CLOCK_MONOTONIC_RAW) - before_ns + 1) / 2;
        int64_t error_ns = half_ns + cycles_step_ns();

        if (i == 0 || error_ns < best.error_ns) {
            best.host_ticks = ticks;
            best.time_ns = before_ns + half_ns;
            best.error_ns = error_ns;
        }
    }
    return best;
}

int64_t host_clock_offset_ns(clockid_t clock)
{
    int64_t before_ns = host_clock_ns(CLOCK_MONOTONIC_RAW), other_ns = host_clock_ns(clock);

    return other_ns - before_ns - (host_clock_ns(CLOCK_MONOTONIC_RAW) - before_ns) / 2;
}

void host_boot_id(char out_id[BOOT_ID_BYTES])
{
    read_first_line("/proc/sys/kernel/random/boot_id", out_id, BOOT_ID_BYTES);
}
