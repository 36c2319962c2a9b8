#include "cli/progress.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "analysis/trace_files.h"

enum { FIRST_DELAY_MS = 500, INTERVAL_MS = 100, BAR_WIDTH = 20 };

static struct {
    pthread_t thread;
    int stop_event;
    bool is_running;
    double first_bytes, total_bytes;
} bar;

/* The kernel counts what the process reads, which spares the reader from telling. */
static double bytes_read(void)
{
    FILE *file = fopen("/proc/self/io", "re");
    char line[64];
    double bytes = 0;

    if (file && fgets(line, sizeof line, file) && strchr(line, ':'))
        bytes = strtod(strchr(line, ':') + 1, NULL);
    if (file)
        fclose(file);
    return bytes;
}

static void draw(unsigned tick)
{
    double done = (bytes_read() - bar.first_bytes) / bar.total_bytes;
    char cells[BAR_WIDTH + 1] = "";

    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i < done * BAR_WIDTH ? '#' : '.';
    if (done < 1)
        fprintf(stderr, "\rReading [%s] %2d%%\033[K", cells, done > 0 ? (int)(done * 100) : 0);
    else
        fprintf(stderr, "\rAnalysing %c\033[K", "|/-\\"[tick % 4]);
}

static void *animate(void *unused)
{
    struct pollfd stop = {bar.stop_event, POLLIN, 0};
    unsigned tick = 0;

    (void)unused;
    while (poll(&stop, 1, tick ? INTERVAL_MS : FIRST_DELAY_MS) == 0)
        draw(tick++);
    if (tick)
        fputs("\r\033[K", stderr);
    return NULL;
}

void progress_begin(const char *const *paths, size_t path_count, int passes)
{
    const char *terminal = getenv("TERM");
    struct trace_files files = {0};

    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    /* Whoever opens the trace reports a bad path. */
    for (size_t i = 0; i < path_count; i++)
        (void)trace_files_add(&files, paths[i], NULL);
    bar.total_bytes = 1;
    for (size_t i = 0; i < files.segments.count; i++)
        bar.total_bytes += (double)files.segments.items[i].size_bytes * passes;
    trace_files_free(&files);
    bar.first_bytes = bytes_read();
    bar.stop_event = eventfd(0, EFD_CLOEXEC);
    if (bar.stop_event < 0)
        return;
    bar.is_running = pthread_create(&bar.thread, NULL, animate, NULL) == 0;
    if (!bar.is_running)
        close(bar.stop_event);
}

void progress_end(void)
{
    if (!bar.is_running)
        return;
    eventfd_write(bar.stop_event, 1);
    pthread_join(bar.thread, NULL);
    close(bar.stop_event);
    bar.is_running = false;
}
