/* The frame of an HTML report, and the program's own text inside it. */
#ifndef KERNLAP_ANALYSIS_HTML_DOCUMENT_H
#define KERNLAP_ANALYSIS_HTML_DOCUMENT_H

#include "analysis/render/page.h"

/* How many bytes of text are kept, so that no name can make the file large. */
enum { HTML_NAME_BYTES = 200, HTML_SENTENCE_BYTES = 1000 };

void html_begin(struct page *page, const char *title);
void html_end(struct page *page);

/* Returns `text` with control characters spelled out and the middle cut to fit the limit, to be
 * free()d. NULL when out of memory. */
char *html_shortened(const char *text, size_t limit_bytes);

/* Writes valid UTF-8, with a character reference for each of `specials`. */
void html_put_escaped(FILE *out, const char *text, const char *specials);

/* Shortens any text, and writes it as the content of an element. */
void html_put_text(struct page *page, const char *text, size_t limit_bytes);

/* Writes an element that holds a sentence. `class_name` may be NULL. */
void html_put_element(struct page *page, const char *tag, const char *class_name, const char *text);

#endif
