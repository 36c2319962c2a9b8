#ifndef KERNLAP_CORE_CONFIG_CONFIG_FILE_H
#define KERNLAP_CORE_CONFIG_CONFIG_FILE_H

#include <stdio.h>

#include "core/config/config.h"

/* Applies the INI text of `file`. `path` is for messages. */
enum klap_status config_read_stream(struct config *config, FILE *file, const char *path,
                                    struct klap_error *out_error);

/* Applies the environment, and the INI file that the `config` setting then names, if any. */
enum klap_status config_load(struct config *config, struct klap_error *out_error);

#endif
