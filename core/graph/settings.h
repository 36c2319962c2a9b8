/* A graph's ProfilerConfig, checked and with its defaults. */
#ifndef KERNLAP_CORE_GRAPH_SETTINGS_H
#define KERNLAP_CORE_GRAPH_SETTINGS_H

#include <kernlap/graph.h>
#include <regex.h>

#include "core/profile/arena.h"
#include "proto/mediapipe.pb-c.h"

struct graph_settings {
    Mediapipe__ProfilerConfig values;
    uint32_t disabled_types; /* A bit for each. */
    bool has_filter;
    regex_t filter;
};

/* Turns the caller's struct into the message that the files hold. */
enum klap_status graph_settings_to_message(const struct klap_profiler_config *config,
                                           struct arena *arena,
                                           Mediapipe__ProfilerConfig **out_message,
                                           struct klap_error *out_error);

/* `message` may be NULL, and must outlive the settings. Free them after a failure too. */
enum klap_status graph_settings_read(const Mediapipe__ProfilerConfig *message,
                                     struct graph_settings *out_settings,
                                     struct klap_error *out_error);
void graph_settings_free(struct graph_settings *settings);

/* Whether calculator_filter matches the whole name. */
bool graph_settings_choose_node(const struct graph_settings *settings, const char *name);

static inline bool graph_settings_write_files(const struct graph_settings *settings)
{
    return settings->values.trace_enabled && !settings->values.trace_log_disabled;
}

#endif
