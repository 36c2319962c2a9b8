/* Turns the "module+0xoffset" nodes of `call_sites = on` into the names of functions. */
#ifndef KERNLAP_ANALYSIS_CALL_SITES_H
#define KERNLAP_ANALYSIS_CALL_SITES_H

#include "core/timeline/timeline.h"

/* Call it after the survey. It reads only local files, and only the build that was recorded; a site
 * that it cannot resolve keeps its name. */
void call_sites_resolve(struct timeline *timeline);

#endif
