/* The rows of one process, made and named on first use. */
#ifndef KERNLAP_ANALYSIS_EXPORT_SHEET_H
#define KERNLAP_ANALYSIS_EXPORT_SHEET_H

#include "analysis/base/groups.h"
#include "analysis/export/row.h"
#include "core/base/string_pool.h"

/* It must not move once it has rows. */
struct sheet {
    struct drawn_process process;
    struct string_pool *strings;
    struct groups rows;
};

struct counter {
    struct row *row;
    int64_t bytes, changed_ns;
};

void sheet_init(struct sheet *out_sheet, const struct timeline_process *process,
                struct string_pool *strings);

/* These return NULL when out of memory. */
struct row *sheet_thread(struct sheet *sheet, enum track_kind kind, int64_t tid);
struct row *sheet_queue(struct sheet *sheet, enum track_kind kind,
                        const struct timeline_queue *queue);
struct row *sheet_notes(struct sheet *sheet);
/* What `model` holds of a device or pool. With no model, the pool's reserve. */
struct counter *sheet_memory(struct sheet *sheet, const char *device, const char *pool,
                             const char *model);

/* Ends the slices that are left on every row. */
void sheet_finish(struct sheet *sheet, const struct canvas *canvas);
void sheet_clear(struct sheet *sheet);

#endif
