/* Tells a process's own graphs from those that it got by fork(), without a system call. */
#ifndef KERNLAP_CORE_GRAPH_OWNER_H
#define KERNLAP_CORE_GRAPH_OWNER_H

#include <stdbool.h>
#include <sys/types.h>

/* Returns the pid that a graph of this process keeps. */
pid_t owner_claim(void);

bool owner_is_this_process(pid_t owner);

#endif
