/* Lays a trace out for a timeline viewer, in bounded memory: see drawing.h for the result. */
#ifndef KERNLAP_ANALYSIS_EXPORT_LAYOUT_H
#define KERNLAP_ANALYSIS_EXPORT_LAYOUT_H

#include "analysis/export/drawing.h"
#include "analysis/trace.h"

struct layout;

/* Reads the whole trace, which must outlive the layout. */
enum klap_status layout_create(struct trace *trace, struct layout **out_layout,
                               struct klap_error *out_error);
void layout_destroy(struct layout *layout);

/* No mark starts earlier. */
int64_t layout_earliest_ns(const struct layout *layout);

/* Processes are in order of rank, and those without one come last. NULL past the end. */
const struct drawn_process *layout_process_at(const struct layout *layout, size_t index);

/* Draws a process. Each call must have a higher `index` than the one before. It is no failure if
 * the canvas stops it. */
enum klap_status layout_draw(struct layout *layout, size_t index, const struct canvas *canvas,
                             struct klap_error *out_error);

#endif
