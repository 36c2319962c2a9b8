/* The arithmetic of the operators. None of these needs the lock. */
#ifndef SIMNPU_OPERATORS_H
#define SIMNPU_OPERATORS_H

#include "simnpu_profiler.h"

/* If it passes, running the operator stays inside its buffers. */
enum simnpu_status operator_check(const struct simnpu_operator *op);

const char *operator_type_name(enum simnpu_operator_type type);

/* For any type but SIMNPU_BUSY. */
void operator_compute(const struct simnpu_operator *op);

#endif
