#ifndef KERNLAP_ANALYSIS_EXPORT_MEDIAPIPE_H
#define KERNLAP_ANALYSIS_EXPORT_MEDIAPIPE_H

#include "analysis/export/export.h"

/* One binary file: a GraphProfile. */
export_writer export_mediapipe;

#endif
