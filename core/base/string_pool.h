/* Keeps one copy of each text, so that equal text has one address. Not thread-safe. */
#ifndef KERNLAP_CORE_BASE_STRING_POOL_H
#define KERNLAP_CORE_BASE_STRING_POOL_H

#include <stddef.h>

struct pooled_string;

/* Zeroed is empty. */
struct string_pool {
    struct pooled_string *strings;
};

/* These return NULL when out of memory. Text ends at its first NUL, if it has one. */
const char *string_pool_add(struct string_pool *pool, const char *text);
const char *string_pool_add_bytes(struct string_pool *pool, const void *bytes, size_t length);
const char *string_pool_format(struct string_pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void string_pool_clear(struct string_pool *pool);

#endif
