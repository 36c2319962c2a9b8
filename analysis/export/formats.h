/* The formats of `kernlap export`. */
#ifndef KERNLAP_ANALYSIS_EXPORT_FORMATS_H
#define KERNLAP_ANALYSIS_EXPORT_FORMATS_H

#include "analysis/export/export.h"

struct export_format {
    const char *name;
    const char *purpose; /* One line of help. */
    const char *suffix;  /* An output path that ends in it selects this format. Or NULL. */
    bool is_directory;
    bool is_binary;
    export_writer *write;
};

/* The first is the default. The last has no name. */
extern const struct export_format export_formats[];

#endif
