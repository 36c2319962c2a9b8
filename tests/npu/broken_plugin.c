/* A plug-in that kernlap must refuse, in the way that its FAULT_ macro says. */
#include <kernlap/backend.h>

#ifndef FAULT_NO_SYMBOL
const struct klap_backend *klap_backend_query(uint32_t host_version)
{
#ifdef FAULT_NEWER_VERSION
    static struct klap_backend backend = {.size = sizeof(backend), .name = "newer"};

    backend.version = host_version + 1;
    return &backend;
#else
    (void)host_version;
    return NULL;
#endif
}
#endif
