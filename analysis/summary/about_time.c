#include <inttypes.h>
#include <string.h>

#include "analysis/base/amounts.h"
#include "analysis/base/groups.h"
#include "analysis/summary/questions.h"

static void say_verdict(struct writer *writer, struct cursor limit)
{
    const char *basis = has_text(limit, "basis", "whole run")    ? "from first launch to last task"
                        : has_text(limit, "basis", "first step") ? "of the first step"
                                                                 : "of step time";

    if (!text_in(limit, "limit")) {
        say_warning(writer, "Unknown: only %s of %s have times.",
                    readable_count(integer_in(limit, "timed")).text,
                    counted(writer, integer_in(limit, "tasks"), "task"));
        return;
    }
    say(writer, "Limited by %s: kernels %s, transfers %s, host work %s, waiting %s %s.",
        has_text(limit, "limit", "host") ? "host work" : text_in(limit, "limit"),
        SHARE_IN(limit, "kernel_share"), SHARE_IN(limit, "transfer_share"),
        SHARE_IN(limit, "host_share"), SHARE_IN(limit, "wait_share"), basis);
    if (integer_in(limit, "waits_on_each"))
        say(writer,
            "It syncs after nearly every launch: %s for %s, so the %s in launch calls counts as "
            "waiting too.",
            counted(writer, integer_in(limit, "waits"), "wait"),
            counted(writer, integer_in(limit, "kernels"), "kernel"), SHARE_IN(limit, "call_share"));
    if (has_text(limit, "limit", "host") && real_in(limit, "host_share") < 0.5)
        say(writer, "The host works for %s of it, partly behind the device.",
            SHARE_IN(limit, "host_busy_share"));
    if (has_text(limit, "limit", "transfers") &&
        real_in(limit, "transfer_share") < real_in(limit, "kernel_share"))
        say(writer, "Transfers run for %s of it, partly behind kernels.",
            SHARE_IN(limit, "transfer_busy_share"));
}

static void say_verdicts(struct writer *writer, struct table *limits)
{
    struct cursor longest = {limits, table_first(limits)};
    int64_t agreeing = 0;

    if (!longest.row)
        return;

    const char *limit = text_in(longest, "limit");
    int64_t pid = integer_in(longest, "pid");
    say_verdict(writer, longest);
    FOR_EACH_ROW(at, limits)
    {
        agreeing += text_in(at, "limit") == limit;
    }
    if (table_row_count(limits) > 1)
        say(writer, "That is pid %" PRId64 "; the verdict holds for %" PRId64 " of %zu processes.",
            pid, agreeing, table_row_count(limits));
}

static void say_straggler(struct writer *writer, struct table *ranks)
{
    if (table_row_count(ranks) < 2)
        return;
    writer->answer->views = phrase(writer, "%s, ranks", writer->answer->views);
    FOR_EACH_ROW(at, ranks)
    {
        if (!text_in(at, "straggler"))
            continue;
        say_warning(writer,
                    "Rank %" PRId64 " on %s is the straggler: %s more %s time%s than the next.",
                    integer_in(at, "rank"), text_or(at, "host", "an unknown host"),
                    DURATION_IN(at, "behind_ns"), text_in(at, "straggler"),
                    integer_in(at, "steps") == KLAP_NONE ? "" : " a step");
        return;
    }
    say(writer, "None of the %zu ranks is a straggler.", table_row_count(ranks));
}

/* How often a node was the slowest of a frame. */
struct stage {
    const char *model, *node;
    int64_t frames, slowest_ns, latency_ns;
};

/* A MediaPipe profile traces no call of a sink, so a stage can be busy and yet in no frame. */
static void say_stage(struct writer *writer, const struct stage *stage, int64_t frames)
{
    const char *busiest = NULL;
    int64_t busiest_ns = stage->slowest_ns, calls = 0;

    FOR_EACH_ROW(at, writer->summary->tables[SUMMARY_NODES])
    {
        if (text_in(at, "model") != stage->model || !text_in(at, "node") ||
            integer_in(at, "host_ns") <= busiest_ns)
            continue;
        busiest = text_in(at, "node");
        busiest_ns = integer_in(at, "host_ns");
        calls = integer_in(at, "calls");
    }

    const char *evidence =
        phrase(writer, "the slowest in %s of %s, at %s of a mean latency of %s",
               readable_count(stage->frames).text, counted(writer, frames, "frame"),
               readable_duration(stage->slowest_ns / stage->frames).text,
               readable_duration(stage->latency_ns / stage->frames).text);
    if (busiest && busiest != stage->node)
        say(writer,
            "The stage %s limits the graph: it is the busiest, at %s in %s. Of the traced calls, "
            "%s is %s.",
            busiest, readable_duration(busiest_ns).text, counted(writer, calls, "call"),
            stage->node, evidence);
    else
        say(writer, "The stage %s limits the graph: it is %s.", stage->node, evidence);
    writer->answer->views = phrase(writer, "%s, frames", writer->answer->views);
}

static void say_limiting_stage(struct writer *writer, struct table *frames)
{
    struct groups stages = GROUPS_OF(struct stage, node);
    const struct stage *worst = NULL;

    FOR_EACH_ROW(at, frames)
    {
        struct stage initial = {text_in(at, "model"), text_in(at, "slowest_node"), 0, 0, 0};
        if (!initial.node || integer_in(at, "latency_ns") == KLAP_NONE)
            continue;
        struct stage *stage = groups_get(&stages, &initial);
        writer->is_out_of_memory |= !stage;
        if (!stage)
            break;
        stage->slowest_ns = amount_sum(stage->slowest_ns, integer_in(at, "slowest_ns"));
        stage->latency_ns = amount_sum(stage->latency_ns, integer_in(at, "latency_ns"));
        stage->frames++;
        if (!worst || stage->frames > worst->frames)
            worst = stage;
    }
    if (worst)
        say_stage(writer, worst, (int64_t)table_row_count(frames));
    groups_clear(&stages);
}

void answer_limit(struct writer *writer)
{
    struct table *const *tables = writer->summary->tables;

    say_verdicts(writer, tables[SUMMARY_LIMITS]);
    say_limiting_stage(writer, tables[SUMMARY_FRAMES]);
    say_straggler(writer, tables[SUMMARY_RANKS]);
}

void answer_latency(struct writer *writer)
{
    struct table *latencies = writer->summary->latencies;
    size_t count = 0;

    if (table_row_count(latencies) == 0 &&
        table_row_count(writer->summary->tables[SUMMARY_STATUSES]) > 0)
        say(writer, writer->summary->is_filtered
                        ? "No step passes the filter."
                        : "No steps: none is annotated, and no sequence of kernels repeats.");
    FOR_EACH_ROW(at, latencies)
    {
        const char *noun = integer_in(at, "inferred") ? "inferred step" : "step";
        if (++count > MOST_NAMED)
            continue;
        if (integer_in(at, "p50_ns") != KLAP_NONE)
            say(writer, "%s: p50 %s, p99 %s over %s after warm-up.", text_in(at, "model"),
                DURATION_IN(at, "p50_ns"), DURATION_IN(at, "p99_ns"),
                counted(writer, integer_in(at, "later_steps"), noun));
        else if (integer_in(at, "first_ns") != KLAP_NONE)
            say(writer, "%s: only a first step, of %s.", text_in(at, "model"),
                DURATION_IN(at, "first_ns"));
        else
            say(writer, "%s: no step ended.", text_in(at, "model"));
    }
    if (count > MOST_NAMED)
        say(writer, "The top %d of %zu models.", MOST_NAMED, count);
}

static const char *doing(struct cursor idle)
{
    static const char *const words[][2] = {
        {"wait", "waited"},
        {"compile", "compiled"},
        {"allocate", "allocated"},
        {"call", "called the runtime"},
    };

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (has_text(idle, "cause", words[i][0]))
            return words[i][1];
    return "did its own work";
}

void answer_idle(struct writer *writer)
{
    struct table *idle = writer->summary->tables[SUMMARY_IDLE];
    int64_t idle_ns = 0, gaps = 0, longest_ns = 0, longest_start_ns = KLAP_NONE, timed = 0;
    const char *causes = "";
    size_t count = 0;

    FOR_EACH_ROW(at, writer->summary->tables[SUMMARY_DEVICES])
    {
        timed += integer_in(at, "timed");
    }
    FOR_EACH_ROW(at, idle)
    {
        const char *during = text_in(at, "during");
        idle_ns = amount_sum(idle_ns, integer_in(at, "idle_ns"));
        gaps += integer_in(at, "gaps");
        if (integer_in(at, "longest_ns") > longest_ns) {
            longest_ns = integer_in(at, "longest_ns");
            longest_start_ns = integer_in(at, "longest_start_ns");
        }
        if (++count <= 2)
            causes = phrase(writer, "%s%s%s%s%s (%s)", causes, count > 1 ? ", or " : "", doing(at),
                            during ? " in " : "", during ? during : "", SHARE_IN(at, "share"));
    }
    if (gaps > 0)
        say(writer, "%s in %s between tasks, the longest %s at %s. The host %s.",
            readable_duration(idle_ns).text, counted(writer, gaps, "gap"),
            readable_duration(longest_ns).text, moment(writer, longest_start_ns), causes);
    else if (timed > 0)
        say(writer, "No gap between tasks.");
}

/* One model's first step in one process, from its rows of the view. */
struct slow_start {
    const char *model, *cause, *setup;
    int64_t first_ns, later_ns, extra_ns, cause_ns;
};

static const char *cause_in_words(const char *part)
{
    static const char *const words[][2] = {
        {"compile", "compilation"},
        {"allocate", "allocation"},
        {"upload", "upload"},
        {"kernel", "slower kernels"},
        {"collective", "collectives"},
        {"transfer", "other transfers"},
        {"wait", "waiting for an idle device, as when a driver compiles at first launch"},
        {"queued", "waiting in a queue"},
        {"call", "runtime calls"},
    };

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(part, words[i][0]) == 0)
            return words[i][1];
    return "host work";
}

static void note_part(struct writer *writer, struct cursor at, struct slow_start *start)
{
    const char *part = text_in(at, "part");
    bool is_setup = has_text(at, "part", "compile") || has_text(at, "part", "allocate") ||
                    has_text(at, "part", "upload");

    if (integer_in(at, "extra_ns") > start->cause_ns) {
        start->cause_ns = integer_in(at, "extra_ns");
        start->cause = cause_in_words(part);
    }
    if (is_setup && integer_in(at, "before_ns") > 0)
        start->setup = phrase(writer, "%s%s%s %s", start->setup, *start->setup ? ", " : "",
                              cause_in_words(part), DURATION_IN(at, "before_ns"));
}

void answer_first_step(struct writer *writer)
{
    struct slow_start worst = {0};
    bool is_in_worst = false;

    FOR_EACH_ROW(at, writer->summary->tables[SUMMARY_FIRST_STEP])
    {
        if (has_text(at, "part", "wall")) {
            is_in_worst = !worst.model || integer_in(at, "extra_ns") > worst.extra_ns;
            if (is_in_worst)
                worst = (struct slow_start){text_in(at, "model"),
                                            NULL,
                                            "",
                                            integer_in(at, "first_ns"),
                                            integer_in(at, "later_ns"),
                                            integer_in(at, "extra_ns"),
                                            0};
        } else if (is_in_worst) {
            note_part(writer, at, &worst);
        }
    }
    if (!worst.model)
        return;

    struct readable first = readable_duration(worst.first_ns);
    struct readable later = readable_duration(worst.later_ns);
    if (worst.later_ns == KLAP_NONE)
        say(writer, "%s took %s, and has no later step to compare.", worst.model, first.text);
    else if (worst.cause && worst.extra_ns > worst.later_ns / 5)
        say(writer, "%s took %s against %s later; the largest part, %s more, is %s.", worst.model,
            first.text, later.text, readable_duration(worst.cause_ns).text, worst.cause);
    else
        say(writer, "Not slow: %s took %s against %s later.", worst.model, first.text, later.text);
    if (*worst.setup)
        say(writer, "Before it: %s.", worst.setup);
}
