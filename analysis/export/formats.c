#include "analysis/export/formats.h"

const struct export_format export_formats[] = {
    {
        .name = "perfetto",
        .purpose = "a timeline for Perfetto, as protobuf",
        .suffix = ".pftrace",
        .is_binary = true,
        .write = export_perfetto,
    },
    {
        .name = "chrome",
        .purpose = "the same timeline as Chrome's trace-event JSON, which is larger",
        .suffix = ".json",
        .write = export_chrome,
    },
    {
        .name = "hta",
        .purpose = "a directory with one file per rank, for Holistic Trace Analysis",
        .is_directory = true,
        .write = export_hta,
    },
    {0},
};
