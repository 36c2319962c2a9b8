/* A progress bar on stderr while a trace is read. It shows only on a terminal, and only once the
 * reading has lasted long enough to be noticed. */
#ifndef KERNLAP_CLI_PROGRESS_H
#define KERNLAP_CLI_PROGRESS_H

#include <stddef.h>

/* `passes` says how often the files will be read through. */
void progress_begin(const char *const *paths, size_t path_count, int passes);

/* Erases the bar. Call it before writing anything else; a second call does nothing. */
void progress_end(void);

#endif
