/* The layer's life: its loading by the ICD loader, fork() and exit. */
#ifndef KERNLAP_BACKENDS_OPENCL_LAYER_H
#define KERNLAP_BACKENDS_OPENCL_LAYER_H

#include <stdbool.h>

/* Whether a loader has ever initialised the layer. */
bool layer_was_loaded(void);

/* Runs `work`, which calls the driver outside any call of the program's, unless the driver may be
 * gone. Exit does not go on to the driver's destructors meanwhile. */
void layer_use_driver(void (*work)(void));

#endif
