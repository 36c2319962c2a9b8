/* Public structs begin with their size, so that they can grow. */
#ifndef KERNLAP_CORE_BASE_SIZED_H
#define KERNLAP_CORE_BASE_SIZED_H

#include <stdbool.h>
#include <stddef.h>

/* Copies the caller's struct into ours, with zeros for the fields that it lacks. False if it is
 * NULL, has no plausible size, or sets fields that we do not know. */
bool sized_copy(void *ours, size_t our_size, const void *theirs);

#endif
