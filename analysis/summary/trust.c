#include "analysis/summary/trust.h"

#include "analysis/summary/wording.h"

void say_what_is_missing(struct page *page, struct table *notices, const char *prefix)
{
    FOR_EACH_ROW(at, notices)
    {
        if (!has_text(at, "kind", "notice") && !has_text(at, "kind", "backend"))
            page_say(page, STYLE_WARNING, "%s%s", prefix, text_in(at, "text"));
    }
}
