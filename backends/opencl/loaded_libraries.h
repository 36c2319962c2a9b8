/* What the libraries in this process tell about the state of OpenCL. */
#ifndef KERNLAP_BACKENDS_OPENCL_LOADED_LIBRARIES_H
#define KERNLAP_BACKENDS_OPENCL_LOADED_LIBRARIES_H

#include <stdbool.h>

/* A loader loads the drivers and the layers together, on the program's first OpenCL call. */
bool a_driver_is_loaded(void);

/* True if libkernlap came in as our dependency, so that it was not libkernlap that opened us. */
bool plugin_was_opened_by_loader(void);

#endif
