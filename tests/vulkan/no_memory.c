/* Preloaded, it fails every Nth malloc() and calloc() of the layer's: KERNLAP_TEST_FAIL_PERIOD. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");

static bool must_fail(void *caller)
{
    static atomic_int call_count;
    struct dl_find_object object;
    const char *period;

    if (_dl_find_object(caller, &object) != 0 ||
        !strstr(object.dlfo_link_map->l_name, "/vulkan.so") ||
        !(period = getenv("KERNLAP_TEST_FAIL_PERIOD")) || ++call_count % atoi(period) != 0)
        return false;
    errno = ENOMEM;
    return true;
}

EXPORT void *malloc(size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

EXPORT void *calloc(size_t nmemb, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : real_calloc(nmemb, size);
}
