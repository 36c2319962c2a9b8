/* Runs a network on a device, annotated for kernlap. */
#ifndef KERNLAP_EXAMPLES_DEMO_MODEL_H
#define KERNLAP_EXAMPLES_DEMO_MODEL_H

#include "networks.h"

/* Gives the network random weights and runs it on `step_count` random inputs, on a queue of its
 * own. Returns the largest difference between an output and the CPU's, or NaN if any was NaN. */
float model_run(const struct device *device, const struct network *network, int64_t step_count);

#endif
