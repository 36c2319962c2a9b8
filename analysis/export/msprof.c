#include "analysis/export/msprof.h"

enum klap_status export_msprof(struct trace *trace, const struct export_output *output,
                           struct klap_error *out_error)
{
    (void)trace;
    (void)output;
    return klap_error_set(out_error, KLAP_UNAVAILABLE, "the msprof format is not written yet");
}
