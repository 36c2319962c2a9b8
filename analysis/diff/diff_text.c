#include "analysis/diff/diff_text.h"

#include <string.h>

#include "analysis/render/text_table.h"

#define TIME_COLUMNS "verdict,model,name,per,before_ns,after_ns,change,margin,noise"

enum { OTHER_ROWS = 5 };

static void write_outcome(struct page *page, const struct diff *diff, double threshold)
{
    size_t regressions = diff->counts[DIFF_REGRESSION];
    char tally[256] = "";

    if (diff_judged_count(diff) == 0)
        page_say(page, STYLE_WARNING, "Nothing could be compared.");
    else if (regressions == 0)
        page_say(page, STYLE_HEADING, "No regression above %g%% and beyond the noise.",
                 threshold * 100);
    else
        page_say(page, STYLE_WARNING, "%zu regression%s above %g%% and beyond the noise.",
                 regressions, regressions == 1 ? "" : "s", threshold * 100);

    for (size_t i = 0, used = 0; i < DIFF_VERDICT_COUNT; i++, used = strlen(tally))
        if (diff->counts[i])
            snprintf(tally + used, sizeof tally - used, "%s%s %zu", used ? ", " : "",
                     diff_verdict_name((enum diff_verdict)i), diff->counts[i]);
    if (*tally)
        page_say(page, STYLE_PLAIN, "Rows: %s.", tally);
    if (diff->counts[DIFF_NOISY])
        page_say(
            page, STYLE_FAINT,
            "noisy: above %g%%, but not by more than the margin of error, or within the noise.",
            threshold * 100);
    if (diff->counts[DIFF_UNKNOWN])
        page_say(page, STYLE_FAINT,
                 "unknown: fewer than %d timed samples after the first, or lost memory records.",
                 DIFF_LEAST_SAMPLES);
}

static void write_measure(struct page *page, const struct diff *diff, enum measure measure)
{
    static const char *const titles[MEASURE_COUNT] = {
        [MEASURE_STEP] = "Step latency",
        [MEASURE_KERNEL] = "Kernels",
        [MEASURE_TRANSFER] = "Transfers",
        [MEASURE_NODE_DEVICE] = "Device time of nodes",
        [MEASURE_NODE_HOST] = "Host time of nodes",
        [MEASURE_MEMORY] = "Peak device memory",
    };
    struct table *rows = diff->rows_by_measure[measure];
    size_t count = table_row_count(rows), shown = OTHER_ROWS;

    if (count == 0)
        return;
    for (size_t verdict = 0; verdict <= DIFF_VANISHED; verdict++)
        shown += diff->counts_by_measure[measure][verdict];
    fputc('\n', page->out);
    if (shown < count)
        page_say(page, STYLE_HEADING, "%s: %zu of %zu (--format csv has all)", titles[measure],
                 shown, count);
    else
        page_say(page, STYLE_HEADING, "%s", titles[measure]);
    render_text_excerpt(page, rows,
                        measure == MEASURE_MEMORY
                            ? "verdict,model,name,before_bytes,after_bytes,change"
                            : TIME_COLUMNS,
                        shown);
}

void diff_write_text(struct page *page, const struct diff *diff, double threshold)
{
    write_outcome(page, diff, threshold);
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
        write_measure(page, diff, (enum measure)measure);
}
