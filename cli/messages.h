/* What every command says on stderr. */
#ifndef KERNLAP_CLI_MESSAGES_H
#define KERNLAP_CLI_MESSAGES_H

enum { EXIT_USAGE = 2 };

/* Prints one line that starts with "kernlap: ". */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, and returns EXIT_FAILURE. */
int cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, with a pointer to the help of `command`, and returns EXIT_USAGE. */
int cli_usage_error(const char *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Explains the '?' or ':' that getopt_long() returned, and returns EXIT_USAGE. The option string
 * must start with ':', so that getopt_long() itself says nothing. */
int cli_option_error(int option, char **argv);

#endif
