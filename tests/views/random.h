#ifndef KERNLAP_TESTS_VIEWS_RANDOM_H
#define KERNLAP_TESTS_VIEWS_RANDOM_H

#include <stdlib.h>

/* The same sequence in every run. */
static inline int random_below(int limit)
{
    static unsigned short seed[3] = {1, 2, 3};

    return (int)(nrand48(seed) % limit);
}

#endif
