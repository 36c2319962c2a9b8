#include "analysis/export/mediapipe.h"

enum klap_status export_mediapipe(struct trace *trace, const struct export_output *output,
                                  struct klap_error *out_error)
{
    (void)trace;
    (void)output;
    return klap_error_set(out_error, KLAP_UNAVAILABLE, "this build cannot write a GraphProfile");
}
