#include "cli/messages.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void say(const char *help_command, const char *format,
                                                      va_list arguments)
{
    fputs("kernlap: ", stderr);
    vfprintf(stderr, format, arguments);
    if (help_command)
        fprintf(stderr, " (see `kernlap %s --help`)", help_command);
    fputc('\n', stderr);
}

void cli_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(NULL, format, arguments);
    va_end(arguments);
}

int cli_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(NULL, format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int cli_usage_error(const char *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(command, format, arguments);
    va_end(arguments);
    return EXIT_USAGE;
}

int cli_option_error(int option, char **argv)
{
    const char *word = argv[optind - 1];

    if (option == ':')
        return cli_usage_error(argv[0], "%s needs a value", word);
    if (optopt && strncmp(word, "--", 2) != 0)
        return cli_usage_error(argv[0], "unknown option -%c", optopt);
    return cli_usage_error(argv[0], "unknown option %s", word);
}
