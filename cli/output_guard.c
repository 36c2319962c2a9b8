#include "cli/output_guard.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/messages.h"

static bool is_same_file(const char *left, const char *right)
{
    struct stat a, b;

    return stat(left, &a) == 0 && stat(right, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int output_guard_check(const char *command, const char *path, const char *const *inputs,
                       size_t input_count)
{
    const char *suffix = path ? strrchr(path, '.') : NULL;

    if (suffix && strcmp(suffix, ".klap") == 0)
        return cli_usage_error(
            command, "-o %s: a name that ends in .klap is a trace's own; choose another", path);
    for (size_t i = 0; path && i < input_count; i++)
        if (is_same_file(path, inputs[i]))
            return cli_usage_error(
                command, "-o %s: that is also an input, which would be lost; choose another", path);
    return 0;
}
