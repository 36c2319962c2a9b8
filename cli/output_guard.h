/* Keeps a command's output from replacing a trace. */
#ifndef KERNLAP_CLI_OUTPUT_GUARD_H
#define KERNLAP_CLI_OUTPUT_GUARD_H

#include <stddef.h>

/* Returns 0, or the exit status of a usage error. `path` may be NULL. */
int output_guard_check(const char *command, const char *path, const char *const *inputs,
                       size_t input_count);

#endif
