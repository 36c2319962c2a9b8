#include "calibration/clock_fit.h"

#include <math.h>
#include <stdlib.h>

/* One offset at the nominal rate: the intersection of every sample's interval. */
struct clock_fit {
    struct clock_spec spec;
    uint64_t samples, origin_ticks;
    double low_ns, high_ns;
};

struct clock_fit *clock_fit_create(const struct clock_spec *spec)
{
    struct clock_fit *fit = malloc(sizeof *fit);

    if (fit)
        *fit = (struct clock_fit){.spec = *spec, .low_ns = -INFINITY, .high_ns = INFINITY};
    return fit;
}

void clock_fit_destroy(struct clock_fit *fit)
{
    free(fit);
}

static double nominal_ns(const struct clock_fit *fit, uint64_t ticks)
{
    return (double)(int64_t)(ticks - fit->origin_ticks) * fit->spec.period_ns;
}

bool clock_fit_add(struct clock_fit *fit, enum clock_source source,
                   const struct clock_reading *sample)
{
    (void)source;
    if (fit->samples++ == 0)
        fit->origin_ticks = sample->ticks;
    double device_ns = nominal_ns(fit, sample->ticks);
    if (sample->after_ns != CLOCK_UNKNOWN)
        fit->low_ns = fmax(fit->low_ns, (double)sample->after_ns - device_ns);
    if (sample->before_ns != CLOCK_UNKNOWN)
        fit->high_ns = fmin(fit->high_ns, (double)sample->before_ns - device_ns);
    return true;
}

bool clock_fit_reset(struct clock_fit *fit, int64_t after_ns, int64_t before_ns)
{
    fit->low_ns = INFINITY;
    return after_ns <= before_ns;
}

struct clock_time clock_fit_map(struct clock_fit *fit, const struct clock_reading *reading)
{
    double time_ns = nominal_ns(fit, reading->ticks) + (fit->low_ns + fit->high_ns) / 2;

    if (!(fabs(time_ns) < 9e18) || fit->low_ns > fit->high_ns)
        return (struct clock_time){CLOCK_UNKNOWN, CLOCK_UNKNOWN, "No offset fits the samples."};
    return (struct clock_time){llround(time_ns), llround((fit->high_ns - fit->low_ns) / 2) + 1,
                               NULL};
}

void clock_fit_summarize(struct clock_fit *fit, struct clock_summary *out_summary)
{
    *out_summary = (struct clock_summary){
        .samples = fit->samples, .error_ns = CLOCK_UNKNOWN, .method = "offset", .status = "ok"};
}
