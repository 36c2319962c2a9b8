/* Runs this program again as a child, alone or under `kernlap record`. A layer cannot be taken out
 * of a process, and a benchmark should see what a user sees. Any failure ends the program. */
#ifndef KERNLAP_BENCH_SUPPORT_RECORDED_RUN_H
#define KERNLAP_BENCH_SUPPORT_RECORDED_RUN_H

#include <stdbool.h>
#include <stdio.h>

void require(bool is_true, const char *what);

/* Each returns the child's output. `flags` and `arguments` are words for the shell. */
FILE *run_alone(const char *arguments);
FILE *run_recorded(const char *flags, const char *arguments);

/* A view of the last recording, as CSV. */
FILE *run_report(const char *view);

void run_finish(FILE *output);

/* Fails if the last recording lost anything, since a dropped record costs less than a written one.
 */
void require_no_losses(void);

#endif
