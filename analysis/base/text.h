/* Makes a program's own text, which may hold any byte, safe for each kind of output. */
#ifndef KERNLAP_ANALYSIS_BASE_TEXT_H
#define KERNLAP_ANALYSIS_BASE_TEXT_H

#include <stddef.h>

/* Returns a string to free(), or NULL when out of memory. */
typedef char *text_converter(const char *text);

/* Replaces each byte that is not UTF-8 by U+FFFD. So do the other converters. */
char *text_to_utf8(const char *text);

/* A JSON string, with its quotes. */
char *text_to_json(const char *text);

/* Spells control characters out, as in \n or \x1b, so that a terminal does not obey them. */
char *text_to_terminal(const char *text);

/* A CSV field, quoted if need be. A leading ' keeps a spreadsheet from running a formula. */
char *text_to_csv(const char *text);

/* These take the result of text_to_terminal(), and count in terminal columns. */
size_t text_width(const char *text);
size_t text_bytes_within(const char *text, size_t width);

struct cached_text;

/* Converts each text once. Set `convert` and zero the rest. */
struct text_cache {
    text_converter *convert;
    struct cached_text *entries;
};

/* `text` is known by its address, so it must be pooled or static. The result lasts until the cache
 * is cleared, and is NULL when out of memory. */
const char *text_cache_get(struct text_cache *cache, const char *text);
void text_cache_clear(struct text_cache *cache);

#endif
