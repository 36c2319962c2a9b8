#include "core/base/sized.h"

#include <string.h>

enum { MAX_STRUCT_BYTES = 4096 };

bool sized_copy(void *ours, size_t our_size, const void *theirs)
{
    size_t their_size = theirs ? *(const size_t *)theirs : 0;

    if (their_size < our_size || their_size > MAX_STRUCT_BYTES)
        memset(ours, 0, our_size);
    if (their_size < sizeof(size_t) || their_size > MAX_STRUCT_BYTES)
        return false;
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return false;
    return true;
}
