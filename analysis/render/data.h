/* Writes any table for programs to read. Write errors stay in `out`. */
#ifndef KERNLAP_ANALYSIS_RENDER_DATA_H
#define KERNLAP_ANALYSIS_RENDER_DATA_H

#include <stdio.h>

#include "analysis/table/table.h"

/* A header line, then the rows. An absent value is an empty field. */
enum klap_status render_csv(FILE *out, struct table *table, struct klap_error *out_error);

/* An array with an object for each row, one to a line. An absent value is null. */
enum klap_status render_json(FILE *out, struct table *table, struct klap_error *out_error);

#endif
