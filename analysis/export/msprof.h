#ifndef KERNLAP_ANALYSIS_EXPORT_MSPROF_H
#define KERNLAP_ANALYSIS_EXPORT_MSPROF_H

#include "analysis/export/export.h"

export_writer export_msprof;

#endif
