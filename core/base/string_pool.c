#include "core/base/string_pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

struct pooled_string {
    UT_hash_handle hh;
    char text[];
};

const char *string_pool_add_bytes(struct string_pool *pool, const void *bytes, size_t length)
{
    const char *text = length ? bytes : "";
    struct pooled_string *entry;

    length = strnlen(text, length);
    HASH_FIND(hh, pool->strings, text, length, entry);
    if (entry)
        return entry->text;
    entry = calloc(1, sizeof *entry + length + 1);
    if (!entry)
        return NULL;
    memcpy(entry->text, text, length);
    HASH_ADD_KEYPTR(hh, pool->strings, entry->text, length, entry);
    if (HASH_WAS_ADDED(entry))
        return entry->text;
    free(entry);
    return NULL;
}

const char *string_pool_add(struct string_pool *pool, const char *text)
{
    return string_pool_add_bytes(pool, text, strlen(text));
}

const char *string_pool_format(struct string_pool *pool, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    const char *pooled = string_pool_add(pool, text);
    free(text);
    return pooled;
}

void string_pool_clear(struct string_pool *pool)
{
    HASH_FREE_ALL(pool->strings, free);
}
