/* Stands in for the C library's pwrite() and close(), which write the trace.
 *
 * FAULT="KIND FIRST NUMBER" makes the writes go wrong from the one numbered FIRST on:
 *   full   NUMBER writes stop halfway, for want of room
 *   stall  it never returns
 *   kill   SIGKILL, once NUMBER percent of it are written
 *   timer  SIGKILL, NUMBER nanoseconds after the file is closed, which is when it is committed */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const char *fault = "";
static long first, number;
static _Atomic long write_count;
static _Thread_local bool has_written;
static timer_t timer;

__attribute__((constructor)) static void read_fault(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const char *text = getenv("FAULT");
    char *rest;

    if (!text)
        return;
    first = strtol(text + strcspn(text, " "), &rest, 10);
    number = strtol(rest, NULL, 10);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    fault = text;
}

static bool is_due(const char *kind)
{
    return strncmp(fault, kind, strlen(kind)) == 0 && write_count >= first;
}

__attribute__((visibility("default"))) ssize_t pwrite(int fd, const void *buf, size_t n,
                                                      off_t offset)
{
    write_count += *fault != '\0';
    has_written = true;
    while (is_due("stall"))
        pause();
    if (is_due("kill")) {
        syscall(SYS_pwrite64, fd, buf, n * (size_t)number / 100, offset);
        kill(getpid(), SIGKILL);
    }
    if (is_due("full") && write_count - first < number) {
        syscall(SYS_pwrite64, fd, buf, n / 2, offset);
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

__attribute__((visibility("default"))) int close(int fd)
{
    int result = (int)syscall(SYS_close, fd);

    if (has_written && is_due("timer"))
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = number}, NULL);
    has_written = false;
    return result;
}
