/* Runs the profiled program as a shell would. */
#ifndef KERNLAP_CLI_CHILD_H
#define KERNLAP_CLI_CHILD_H

/* Returns 0 if `command` can be run. Otherwise says why, and returns a shell's 126 or 127. */
int child_check(const char *command);

/* Returns the program's status, or 128 plus its signal. Signals sent to us alone are passed on. */
int child_run(char *const *argv);

#endif
