/* Takes a graph's events and histograms as a GraphProfile, into memory or its rotating files. */
#ifndef KERNLAP_CORE_GRAPH_CAPTURE_H
#define KERNLAP_CORE_GRAPH_CAPTURE_H

#include "core/graph/state.h"

enum write_kind {
    WRITE_ROUTINE, /* Leaves the margin. While tracing, it is skipped if there is no event. */
    WRITE_FINAL,   /* Takes everything, and is never skipped. */
    WRITE_LATE,    /* Takes everything, if device work has finished since. */
};

enum klap_status capture_write(struct klap_graph *graph, enum write_kind kind,
                               struct klap_error *out_error);

#endif
