/* A directory for a target's files, and all that users can do with the trace in it. */
#ifndef KERNLAP_TESTS_FUZZ_SCRATCH_H
#define KERNLAP_TESTS_FUZZ_SCRATCH_H

#include "tests/fuzz/fuzz.h"

/* Under TMPDIR, and removed at exit. */
const char *scratch_directory(void);

void scratch_write(const char *path, const void *bytes, size_t count);

/* Opens a trace, and writes its summary, all its views or an export, as `choice` picks. */
void scratch_analyse(const char *path, size_t choice);

#endif
