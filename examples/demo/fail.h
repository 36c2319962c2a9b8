/* The demo gives up at its first failure, which keeps error paths out of the example. */
#ifndef KERNLAP_EXAMPLES_DEMO_FAIL_H
#define KERNLAP_EXAMPLES_DEMO_FAIL_H

#include <stddef.h>

/* Prints a line to stderr and exits with 1. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* calloc() that never returns NULL. */
void *allocate(size_t count, size_t item_bytes);

#endif
