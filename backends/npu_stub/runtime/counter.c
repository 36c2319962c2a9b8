#include "counter.h"

#include <math.h>

#include "device.h"

#define NEVER INT64_MAX

static struct simnpu_clock_config config = {
    .frequency_hz = 1000000000,
    .counter_bits = 64,
    .wander_period_ns = 1,
};
static int64_t origin_ns;
static int64_t first_task_ns = NEVER;
static bool reset_has_begun;
static int64_t reset_ns = NEVER;

void counter_configure(const struct simnpu_clock_config *new_config)
{
    config = *new_config;
    origin_ns = true_time_ns();
    first_task_ns = reset_ns = NEVER;
    reset_has_begun = false;
}

/* The device's idea of the time since the origin: the integral of its rate. */
static long double device_ns(int64_t time_ns)
{
    const long double elapsed_ns = time_ns - origin_ns;
    const double radians_per_ns = 2 * M_PI / config.wander_period_ns;

    return elapsed_ns * (1 + config.drift_ppm * 1e-6L) +
           config.wander_ppb * 1e-9 * (1 - cos(radians_per_ns * (double)elapsed_ns)) /
               radians_per_ns;
}

uint64_t counter_at(int64_t time_ns)
{
    const long double zero_ns = time_ns >= reset_ns ? device_ns(reset_ns) : -config.offset_ns;
    const uint64_t ticks = (device_ns(time_ns) - zero_ns) * config.frequency_hz / 1e9L;

    return ticks & (UINT64_MAX >> (64 - config.counter_bits));
}

static void call_unlocked(void (*callback)(void))
{
    pthread_mutex_unlock(&device_lock);
    callback();
    pthread_mutex_lock(&device_lock);
}

void counter_reset_if_due(void)
{
    const struct simnpu_profiler *profiler = subscriber;
    const int64_t now_ns = true_time_ns();

    if (first_task_ns == NEVER)
        first_task_ns = now_ns;
    if (!profiler || !config.reset_after_ns || reset_has_begun ||
        now_ns - first_task_ns < config.reset_after_ns)
        return;
    reset_has_begun = true;
    call_unlocked(profiler->on_clock_reset_begin);
    reset_ns = true_time_ns();
    call_unlocked(profiler->on_clock_reset_end);
}

static void spin_for(int64_t duration_ns)
{
    if (duration_ns == 0)
        return;
    for (const int64_t end_ns = true_time_ns() + duration_ns; true_time_ns() < end_ns;)
        continue;
}

uint64_t simnpu_clock_read(void)
{
    pthread_mutex_lock(&device_lock);
    const int64_t latency_ns = config.read_latency_ns + random_up_to(config.read_jitter_ns);
    /* Anywhere in the call, so a tool that assumes the middle is wrong. */
    const int64_t lead_ns = random_up_to(latency_ns);
    pthread_mutex_unlock(&device_lock);

    spin_for(lead_ns);
    pthread_mutex_lock(&device_lock);
    const uint64_t ticks = counter_at(true_time_ns());
    pthread_mutex_unlock(&device_lock);
    spin_for(latency_ns - lead_ns);
    return ticks;
}
