/* The one table of settings, behind the C API, the INI file, the environment and --set. */
#ifndef KERNLAP_CORE_CONFIG_SETTINGS_H
#define KERNLAP_CORE_CONFIG_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum setting_type {
    SETTING_TEXT,
    SETTING_SWITCH,     /* 0 or 1. */
    SETTING_CHOICE,     /* An index into `choices`. */
    SETTING_CHOICE_SET, /* A comma-separated list of `choices`, as a bit for each. */
    SETTING_INTEGER,
    SETTING_SIZE,    /* Bytes, written as 64MiB. */
    SETTING_TIME,    /* Nanoseconds, written as 10ms. The unit is required. */
    SETTING_SECONDS, /* The same, but a bare number is seconds. */
};

struct setting {
    const char *key;
    enum setting_type type;
    const char *default_text;
    const char *help;
    int64_t min, max;           /* For integers, sizes and times. */
    const char *const *choices; /* Ends with NULL. */
    bool is_live;               /* klap_set() may change it. */
};

enum shapes_choice { SHAPES_OFF, SHAPES_NODES, SHAPES_ON };
enum on_full_choice { ON_FULL_DROP, ON_FULL_WAIT };

/* The simulated NPU's part of the table. It ends with an entry whose key is NULL. */
extern const struct setting npu_settings[];

/* NULL past the end. */
const struct setting *setting_at(size_t index);

/* Ignores letter case, and takes '-' for '_'. Returns the index, or -1. */
int setting_find(const char *key);

#endif
