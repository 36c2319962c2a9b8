#include "core/graph/owner.h"

#include <pthread.h>
#include <unistd.h>

static _Atomic pid_t claimed_pid;

pid_t owner_claim(void)
{
    pid_t pid = getpid();

    claimed_pid = pid;
    return pid;
}

bool owner_is_this_process(pid_t owner)
{
    return owner == claimed_pid;
}

static void forget_claim(void)
{
    claimed_pid = 0;
}

__attribute__((constructor)) static void disown_in_children(void)
{
    pthread_atfork(NULL, NULL, forget_claim);
}
