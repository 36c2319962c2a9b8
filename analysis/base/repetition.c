#include "analysis/base/repetition.h"

#include <stdlib.h>
#include <string.h>

enum { SECTIONS = 8 };

/* Sets agreement[i] to the length of the common prefix of `text` and its suffix at i. */
static void measure_agreement(const uint64_t *text, size_t count, size_t *agreement)
{
    for (size_t i = 1, left = 0, right = 0; i < count; i++) {
        size_t length = 0;
        if (i < right)
            length = agreement[i - left] < right - i ? agreement[i - left] : right - i;
        while (i + length < count && text[length] == text[i + length])
            length++;
        agreement[i] = length;
        if (i + length > right) {
            left = i;
            right = i + length;
        }
    }
}

static void search_from(const uint64_t *symbols, size_t count, size_t anchor, size_t *agreement,
                        struct repetition *best)
{
    measure_agreement(symbols + anchor, count - anchor, agreement);
    for (size_t period = 1; period < count - anchor && period <= count / FEWEST_REPEATS; period++) {
        struct repetition found = {period, anchor, anchor + period + agreement[period]};
        bool is_within_best = best->period && period % best->period == 0 && anchor >= best->begin &&
                              anchor + period <= best->end;
        if (is_within_best || agreement[period] == 0)
            continue;
        while (found.begin > 0 && symbols[found.begin - 1] == symbols[found.begin - 1 + period])
            found.begin--;
        size_t length = found.end - found.begin;
        if (length >= FEWEST_REPEATS * period && length > best->end - best->begin)
            *best = found;
    }
}

bool repetition_find(const uint64_t *symbols, size_t count, struct repetition *out_repetition)
{
    size_t *agreement = calloc(count + 1, sizeof *agreement);

    *out_repetition = (struct repetition){0};
    if (!agreement)
        return false;
    for (size_t section = 0; section < SECTIONS; section++)
        search_from(symbols, count, count * section / SECTIONS, agreement, out_repetition);
    free(agreement);
    return true;
}

static size_t extend(const struct matcher *matcher, size_t matched, uint64_t symbol)
{
    while (matched > 0 && matcher->pattern[matched] != symbol)
        matched = matcher->borders[matched];
    return matched + (matcher->pattern[matched] == symbol);
}

bool matcher_start(const uint64_t *pattern, size_t length, struct matcher *out_matcher)
{
    *out_matcher = (struct matcher){calloc(length, sizeof *pattern),
                                    calloc(length + 1, sizeof(size_t)), length, 0};
    if (!out_matcher->pattern || !out_matcher->borders)
        return false;
    memcpy(out_matcher->pattern, pattern, length * sizeof *pattern);
    for (size_t i = 1; i < length; i++)
        out_matcher->borders[i + 1] = extend(out_matcher, out_matcher->borders[i], pattern[i]);
    return true;
}

void matcher_clear(struct matcher *matcher)
{
    free(matcher->pattern);
    free(matcher->borders);
    *matcher = (struct matcher){0};
}

bool matcher_feed(struct matcher *matcher, uint64_t symbol)
{
    matcher->matched = extend(matcher, matcher->matched, symbol);
    if (matcher->matched < matcher->length)
        return false;
    matcher->matched = 0;
    return true;
}
