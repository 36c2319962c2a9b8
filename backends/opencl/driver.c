#include "backends/opencl/driver.h"

#include <string.h>
#include <time.h>

cl_icd_dispatch driver;
atomic_bool backend_is_started;
atomic_uint recording_number;
atomic_bool process_is_exiting;

bool lock_patiently(pthread_mutex_t *lock)
{
    struct timespec deadline;

    if (pthread_mutex_trylock(lock) == 0)
        return true;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(lock, &deadline) == 0;
}

cl_int answer_query(const void *value, size_t value_bytes, size_t room_bytes, void *out_value,
                    size_t *out_bytes)
{
    if (out_value && room_bytes < value_bytes)
        return CL_INVALID_VALUE;
    if (out_value)
        memcpy(out_value, value, value_bytes);
    if (out_bytes)
        *out_bytes = value_bytes;
    return CL_SUCCESS;
}
