#include "cli/plugins.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

static const char *library_directory(void)
{
    static char directory[PATH_MAX];
    char program[PATH_MAX];

    if (!*directory && realpath("/proc/self/exe", program))
        snprintf(directory, sizeof directory, "%s/lib", dirname(dirname(program)));
    return directory;
}

const char *plugins_library_path(void)
{
    static char path[PATH_MAX + 32];

    snprintf(path, sizeof path, "%s/libkernlap.so.0", library_directory());
    return path;
}

enum klap_status plugins_locate(const char *name, char out_path[PATH_MAX],
                                struct klap_error *out_error)
{
    return plugin_locate(library_directory(), name, out_path, out_error);
}

enum klap_status plugins_open(const char *name, struct klap_backend *out_backend,
                              struct klap_error *out_error)
{
    char path[PATH_MAX];
    enum klap_status status = plugins_locate(name, path, out_error);

    if (status != KLAP_OK)
        return status;
    unsetenv("KERNLAP_OUTPUT");
    /* Loaded first, so that a plug-in from elsewhere finds it by name. */
    if (!dlopen(plugins_library_path(), RTLD_NOW))
        return klap_error_set(out_error, KLAP_UNAVAILABLE, "cannot load the library: %s",
                              dlerror());
    return plugin_open(path, out_backend, out_error);
}
