/* The values of all settings, and where each came from. */
#ifndef KERNLAP_CORE_CONFIG_CONFIG_H
#define KERNLAP_CORE_CONFIG_CONFIG_H

#include <kernlap/backend.h>

#include "core/base/string_pool.h"
#include "core/config/settings.h"

/* Each overrides those before it, in whatever order they are applied. */
enum config_source { FROM_DEFAULT, FROM_API, FROM_FILE, FROM_ENVIRONMENT, FROM_COMMAND_LINE };

enum { CONFIG_MAX_SETTINGS = 96 };

struct config_value {
    const char *text;
    int64_t number;
    enum config_source source;
};

struct config {
    struct config_value values[CONFIG_MAX_SETTINGS]; /* In the order of setting_at(). */
    struct string_pool strings;
};

void config_init(struct config *config);
void config_clear(struct config *config);

/* `place` starts any message, as in "kernlap.ini:3". */
enum klap_status config_set(struct config *config, enum config_source source, const char *place,
                            const char *key, const char *text, struct klap_error *out_error);

/* Takes "key=value". */
enum klap_status config_set_pair(struct config *config, enum config_source source,
                                 const char *place, const char *pair, struct klap_error *out_error);

/* Applies the KERNLAP_<KEY> variables, unless the program is setuid. */
enum klap_status config_read_environment(struct config *config, struct klap_error *out_error);

/* Sets KERNLAP_<KEY> for every value that is not a default. */
enum klap_status config_write_environment(const struct config *config,
                                          struct klap_error *out_error);

/* `key` must be in the table. */
const struct config_value *config_get(const struct config *config, const char *key);

#endif
