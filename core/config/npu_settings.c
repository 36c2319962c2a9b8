#include "core/config/settings.h"

const struct setting npu_settings[] = {{0}};
