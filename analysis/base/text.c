#include "analysis/base/text.h"

#include <jansson.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "core/base/hash.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum { LAST_CODE_POINT = 0x10ffff, LONGEST_ESCAPE_PER_BYTE = 4 };

struct character {
    const char *utf8; /* Not terminated. */
    size_t utf8_bytes;
    size_t source_bytes;
    wchar_t code;
    size_t width;
};

/* Output is UTF-8 whatever the user's locale is. */
static locale_t utf8_locale(void)
{
    static locale_t locale;

    if (!locale)
        locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return locale;
}

static struct character first_character(const char *text)
{
    wchar_t code = (unsigned char)*text;

    if (code < 0x80)
        return (struct character){text, 1, 1, code, 1};

    locale_t previous = uselocale(utf8_locale());
    size_t bytes = mbrtowc(&code, text, strnlen(text, 4), &(mbstate_t){0});
    int width = wcwidth(code);
    uselocale(previous);

    if (bytes > 4 || code > LAST_CODE_POINT)
        return (struct character){REPLACEMENT_CHARACTER, 3, 1, 0xfffd, 1};
    return (struct character){text, bytes, bytes, code, width < 0 ? 1 : (size_t)width};
}

/* Line separators and direction overrides count: they rearrange what stands around them. */
static bool is_control(wchar_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *spell_control(char *end, wchar_t code)
{
    if (code == '\n' || code == '\t' || code == '\r')
        return stpcpy(end, code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r");
    return end + sprintf(end, code < 0x80 ? "\\x%02x" : "\\u%04x", (unsigned)code);
}

/* Spells out the control characters that are not in `kept_controls`; NULL keeps all. */
static char *repair(const char *text, const char *kept_controls)
{
    char *result = malloc(strlen(text) * LONGEST_ESCAPE_PER_BYTE + 1), *end = result;

    if (!result)
        return NULL;
    while (*text) {
        struct character character = first_character(text);
        if (kept_controls && is_control(character.code) && !strchr(kept_controls, *text))
            end = spell_control(end, character.code);
        else
            end = mempcpy(end, character.utf8, character.utf8_bytes);
        text += character.source_bytes;
    }
    *end = '\0';
    return result;
}

char *text_to_utf8(const char *text)
{
    return repair(text, NULL);
}

char *text_to_terminal(const char *text)
{
    return repair(text, "");
}

char *text_to_json(const char *text)
{
    char *valid = text_to_utf8(text);
    json_t *string = json_string(valid);
    char *result = json_dumps(string, JSON_ENCODE_ANY);

    json_decref(string);
    free(valid);
    return result;
}

char *text_to_csv(const char *text)
{
    char *valid = repair(text, "\t\r\n");
    char *result = valid ? malloc(2 * strlen(valid) + sizeof "\"'\"") : NULL, *end = result;

    if (result) {
        /* Empty text is quoted to tell it from an absent value. */
        const char *quote = !*valid || strpbrk(valid, ",;\"\t\r\n") ? "\"" : "";
        end = stpcpy(end, quote);
        if (strspn(valid, "=+-@\t\r") > 0)
            *end++ = '\'';
        for (const char *at = valid; *at; at++) {
            if (*at == '"')
                *end++ = '"';
            *end++ = *at;
        }
        stpcpy(end, quote);
    }
    free(valid);
    return result;
}

size_t text_width(const char *text)
{
    size_t width = 0;

    while (*text) {
        struct character character = first_character(text);
        width += character.width;
        text += character.source_bytes;
    }
    return width;
}

size_t text_bytes_within(const char *text, size_t width)
{
    size_t bytes = 0;

    while (text[bytes]) {
        struct character character = first_character(text + bytes);
        if (character.width > width)
            break;
        width -= character.width;
        bytes += character.source_bytes;
    }
    return bytes;
}

struct cached_text {
    const char *text;
    char *converted;
    UT_hash_handle hh;
};

static void cached_text_free(struct cached_text *entry)
{
    free(entry->converted);
    free(entry);
}

const char *text_cache_get(struct text_cache *cache, const char *text)
{
    struct cached_text *entry;

    HASH_FIND_PTR(cache->entries, &text, entry);
    if (entry)
        return entry->converted;
    entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->text = text;
    entry->converted = cache->convert(text);
    if (entry->converted)
        HASH_ADD_PTR(cache->entries, text, entry);
    if (HASH_WAS_ADDED(entry))
        return entry->converted;
    cached_text_free(entry);
    return NULL;
}

void text_cache_clear(struct text_cache *cache)
{
    HASH_FREE_ALL(cache->entries, cached_text_free);
}
