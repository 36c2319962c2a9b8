/* Which view, and which of its columns, stands behind each of msprof's tables and headings. */
#ifndef KERNLAP_ANALYSIS_EXPORT_MSPROF_TABLES_H
#define KERNLAP_ANALYSIS_EXPORT_MSPROF_TABLES_H

#include "analysis/views/view.h"

enum { MSPROF_TABLE_COUNT = 7, MSPROF_MAX_FIELDS = 28 };

/* The unit follows from the type of the column. */
struct msprof_field {
    const char *heading;
    const char *column;   /* NULL: kernlap has no such value. */
    const char *absent;   /* NULL: "N/A". */
    const char *fallback; /* The column to show where that one is absent, or NULL. */
    const char *prefix;   /* A column whose text, if any, goes first with a slash. Or NULL. */
};

struct msprof_table {
    const char *file_name;
    const struct view *view;
    bool has_total;                                /* A last row sums the bytes. */
    struct msprof_field fields[MSPROF_MAX_FIELDS]; /* Ends with one that has no heading. */
};

extern const struct msprof_table msprof_tables[MSPROF_TABLE_COUNT];

#endif
