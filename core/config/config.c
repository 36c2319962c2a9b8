#include "core/config/config.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "core/config/value.h"

#define VARIABLE_PREFIX "KERNLAP_"
#define TEST_VARIABLE_PREFIX "KERNLAP_TEST_"

void config_init(struct config *config)
{
    const struct setting *setting;

    *config = (struct config){0};
    for (size_t i = 0; (setting = setting_at(i)); i++) {
        config->values[i].text = setting->default_text;
        value_parse(setting, setting->default_text, &config->values[i].number);
    }
}

void config_clear(struct config *config)
{
    string_pool_clear(&config->strings);
}

/* `setting` is NULL for an unknown key. */
static enum klap_status refuse(const char *place, const struct setting *setting, const char *text,
                               struct klap_error *out_error)
{
    char allowed[sizeof out_error->message] = "";
    FILE *out = fmemopen(allowed, sizeof allowed - 1, "w");

    if (out) {
        if (setting)
            value_describe(setting, out);
        for (size_t i = 0; !setting && setting_at(i); i++)
            fprintf(out, "%s%s", i ? ", " : "", setting_at(i)->key);
        fclose(out);
    }
    if (setting)
        return klap_error_set(out_error, KLAP_INVALID, "%s: %s cannot be \"%.200s\"; it takes %s",
                              place, setting->key, text, allowed);
    return klap_error_set(out_error, KLAP_INVALID,
                          "%s: unknown setting \"%.80s\"; the settings are %s", place, text,
                          allowed);
}

enum klap_status config_set(struct config *config, enum config_source source, const char *place,
                            const char *key, const char *text, struct klap_error *out_error)
{
    int index = setting_find(key);
    struct config_value value = {.source = source};

    if (index < 0)
        return refuse(place, NULL, key, out_error);
    if (!value_parse(setting_at(index), text, &value.number))
        return refuse(place, setting_at(index), text, out_error);
    value.text = string_pool_add(&config->strings, text);
    if (!value.text)
        return klap_error_set(out_error, KLAP_NO_MEMORY, "%s: out of memory", place);
    if (source >= config->values[index].source)
        config->values[index] = value;
    return KLAP_OK;
}

enum klap_status config_set_pair(struct config *config, enum config_source source,
                                 const char *place, const char *pair, struct klap_error *out_error)
{
    char *copy = strdup(pair), *text = copy;
    enum klap_status status;

    if (!copy)
        return klap_error_set(out_error, KLAP_NO_MEMORY, "%s: out of memory", place);
    char *key = strsep(&text, "=");
    if (text)
        status = config_set(config, source, place, value_trim(key), value_trim(text), out_error);
    else
        status =
            klap_error_set(out_error, KLAP_INVALID, "%s: \"%s\" is not KEY=VALUE", place, pair);
    free(copy);
    return status;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

enum klap_status config_read_environment(struct config *config, struct klap_error *out_error)
{
    enum klap_status status = KLAP_OK;

    if (getauxval(AT_SECURE))
        return KLAP_OK;
    for (char **entry = environ; entry && *entry && status == KLAP_OK; entry++) {
        size_t name_length = strcspn(*entry, "=");
        char place[128];

        /* As in most programs, an empty variable is one that is not set. */
        if (!starts_with(*entry, VARIABLE_PREFIX) || starts_with(*entry, TEST_VARIABLE_PREFIX) ||
            strlen(*entry) <= name_length + 1)
            continue;
        snprintf(place, sizeof place, "variable %.*s", (int)name_length, *entry);
        status = config_set_pair(config, FROM_ENVIRONMENT, place, *entry + strlen(VARIABLE_PREFIX),
                                 out_error);
    }
    return status;
}

enum klap_status config_write_environment(const struct config *config, struct klap_error *out_error)
{
    const struct setting *setting;

    for (size_t i = 0; (setting = setting_at(i)); i++) {
        const struct config_value *value = &config->values[i];
        char name[128];

        if (value->source == FROM_DEFAULT)
            continue;
        snprintf(name, sizeof name, VARIABLE_PREFIX "%s", setting->key);
        for (char *letter = name; *letter; letter++)
            if (*letter >= 'a' && *letter <= 'z')
                *letter += 'A' - 'a';
        /* An empty variable would count as not set. A space is trimmed when it is read. */
        if (setenv(name, *value->text ? value->text : " ", 1) != 0)
            return klap_error_set(out_error, KLAP_NO_MEMORY, "cannot set %s: out of memory", name);
    }
    return KLAP_OK;
}

const struct config_value *config_get(const struct config *config, const char *key)
{
    return &config->values[setting_find(key)];
}
