#include "core/recorder/names.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/recorder/control.h"
#include "core/recorder/state.h"

#define OVERFLOW_TEXT "(too many names)"

enum { MAX_TOTAL_BYTES = 128 << 20 };

struct name {
    UT_hash_handle hh;
    klap_name id;
    char text[];
};

static struct name *names_by_text;
static ARRAY(struct name *) names_by_id;
static size_t total_bytes;

static struct name *find(const char *text, size_t length)
{
    struct name *name;

    HASH_FIND(hh, names_by_text, text, length, name);
    return name;
}

static struct name *add(const char *text, size_t length)
{
    struct name *name =
        ARRAY_RESERVE(&names_by_id, 1) ? calloc(1, sizeof *name + length + 1) : NULL;
    Klap__Name message = KLAP__NAME__INIT;

    if (name) {
        memcpy(name->text, text, length);
        HASH_ADD_KEYPTR(hh, names_by_text, name->text, length, name);
    }
    if (!name || !HASH_WAS_ADDED(name)) {
        free(name);
        loss_add(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    names_by_id.items[names_by_id.count++] = name;
    total_bytes += length;
    message.id = name->id = (klap_name)names_by_id.count;
    message.text = bytes_of(name->text, length);
    control_describe(&RECORD_OF(NAME, name, &message));
    return name;
}

klap_name name_intern_locked(const char *text)
{
    if (!text)
        return 0;
    size_t length = strnlen(text, MAX_NAME_BYTES);
    if (text[length])
        loss_add(LOSS_LONG_NAME, 1);
    struct name *name = find(text, length);
    if (!name && (names_by_id.count >= MAX_NAMES || total_bytes >= MAX_TOTAL_BYTES)) {
        loss_add(LOSS_TOO_MANY_NAMES, 1);
        text = OVERFLOW_TEXT;
        length = strlen(text);
        name = find(text, length);
    }
    if (!name)
        name = add(text, length);
    return name ? name->id : 0;
}

klap_name klap_intern(const char *text)
{
    KEEP_ERRNO;

    control_lock();
    klap_name name = name_intern_locked(text);
    control_unlock();
    return name;
}

const char *klap_name_text(klap_name name)
{
    control_lock();
    const char *text = name && name <= names_by_id.count ? names_by_id.items[name - 1]->text : NULL;
    control_unlock();
    return text;
}
