/* The operators on the CPU, to check a device against. */
#ifndef KERNLAP_EXAMPLES_DEMO_REFERENCE_H
#define KERNLAP_EXAMPLES_DEMO_REFERENCE_H

#include "device.h"

/* The operation's buffers are arrays of floats on the host. */
void reference_run(const struct operation *operation);

#endif
