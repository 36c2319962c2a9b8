#include "core/format/segment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool segment_path(const char *directory, const struct segment_name *name, char out_path[PATH_MAX])
{
    return snprintf(out_path, PATH_MAX, "%s/%" PRId64 "-%016" PRIx64 ".%06" PRIu64 SEGMENT_SUFFIX,
                    directory, name->pid, name->process_id, name->index) < PATH_MAX;
}

bool segment_name_parse(const char *file_name, struct segment_name *out_name)
{
    char *rest, canonical[PATH_MAX];

    out_name->pid = strtoll(file_name, &rest, 10);
    out_name->process_id = *rest ? strtoull(rest + 1, &rest, 16) : 0;
    out_name->index = *rest ? strtoull(rest + 1, &rest, 10) : 0;
    return segment_path("", out_name, canonical) && strcmp(canonical + 1, file_name) == 0;
}

int trace_directory_create(const char *path)
{
    char partial[PATH_MAX];
    struct stat status;
    int failure = 0;

    if (snprintf(partial, sizeof partial, "%s/", path) >= (int)sizeof partial)
        return ENAMETOOLONG;
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST && !failure)
            failure = errno;
        *slash = '/';
    }
    if (stat(path, &status) != 0)
        return failure ? failure : errno;
    return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
}
