#ifndef KERNLAP_ANALYSIS_EXPORT_GE_H
#define KERNLAP_ANALYSIS_EXPORT_GE_H

#include "analysis/export/export.h"

export_writer export_ge;

#endif
