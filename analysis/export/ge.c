#include "analysis/export/ge.h"

enum klap_status export_ge(struct trace *trace, const struct export_output *output,
                           struct klap_error *out_error)
{
    (void)trace;
    (void)output;
    return klap_error_set(out_error, KLAP_UNAVAILABLE, "the ge format is not written yet");
}
