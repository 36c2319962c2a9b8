#include "analysis/html/document.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/base/text.h"

#define ELLIPSIS "\xe2\x80\xa6"

/* The build makes these from the files in assets/. */
extern const unsigned char html_style[], html_script[];

void html_begin(struct page *page, const char *title)
{
    /* The policy is a second guard: the page can load and send nothing. */
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
          page->out);
    html_put_text(page, title, HTML_NAME_BYTES);
    fprintf(page->out,
            " - kernlap</title>\n<style>\n%s</style>\n<body>\n<header><b>kernlap</b><h1>",
            (const char *)html_style);
    html_put_text(page, title, HTML_NAME_BYTES);
    fputs("</h1></header>\n<main>\n", page->out);
}

void html_end(struct page *page)
{
    fprintf(page->out,
            "</main>\n<footer>kernlap " KLAP_VERSION "</footer>\n"
            "<script>\n%s</script>\n</body>\n</html>\n",
            (const char *)html_script);
}

char *html_shortened(const char *text, size_t limit_bytes)
{
    char *safe = text_to_terminal(text);
    size_t length = safe ? strlen(safe) : 0;

    if (length <= limit_bytes + strlen(ELLIPSIS))
        return safe;

    char *head_end = safe + limit_bytes / 2, *tail = safe + length - limit_bytes / 2;
    while ((*head_end & 0xc0) == 0x80)
        head_end--;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    memmove(mempcpy(head_end, ELLIPSIS, strlen(ELLIPSIS)), tail, strlen(tail) + 1);
    return safe;
}

void html_put_escaped(FILE *out, const char *text, const char *specials)
{
    for (; *text; text++) {
        if (strchr(specials, *text))
            fprintf(out, "&#%d;", *text);
        else
            putc_unlocked(*text, out);
    }
}

void html_put_text(struct page *page, const char *text, size_t limit_bytes)
{
    char *shortened = html_shortened(text, limit_bytes);

    if (page_check(page, shortened))
        html_put_escaped(page->out, shortened, "<>&");
    free(shortened);
}

void html_put_element(struct page *page, const char *tag, const char *class_name, const char *text)
{
    if (class_name)
        fprintf(page->out, "<%s class=\"%s\">", tag, class_name);
    else
        fprintf(page->out, "<%s>", tag);
    html_put_text(page, text, HTML_SENTENCE_BYTES);
    fprintf(page->out, "</%s>\n", tag);
}
