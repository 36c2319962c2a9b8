#include <stdlib.h>

#include "analysis/base/text.h"
#include "analysis/render/units.h"
#include "tests/support/unit.h"

#define BAD "\xef\xbf\xbd"

static void check_conversion(text_converter *convert, const char *text, const char *expected)
{
    char *actual = convert(text);

    CHECK_TEXT(actual, expected);
    free(actual);
}

static void test_only_invalid_utf8_is_replaced(void)
{
    check_conversion(text_to_utf8, "é\n模\xf0\x9f\x98\x80", "é\n模\xf0\x9f\x98\x80");
    check_conversion(text_to_utf8, "cut \xe6\xa8", "cut " BAD BAD);
    check_conversion(text_to_utf8, "overlong \xc0\xaf", "overlong " BAD BAD);
    check_conversion(text_to_utf8, "surrogate \xed\xa0\x80", "surrogate " BAD BAD BAD);
    check_conversion(text_to_utf8, "too high \xf4\x90\x80\x80", "too high " BAD BAD BAD BAD);
}

static void test_each_output_keeps_text_plain(void)
{
    check_conversion(text_to_json, "\"\\\n\xff", "\"\\\"\\\\\\n" BAD "\"");
    check_conversion(text_to_terminal, "\033[2J\n\xc2\x9b", "\\x1b[2J\\n\\u009b");
    check_conversion(text_to_csv, "=1+1", "'=1+1");
    check_conversion(text_to_csv, "@a,\"b\"", "\"'@a,\"\"b\"\"\"");
    check_conversion(text_to_csv, "", "\"\"");
}

static void test_width_counts_terminal_columns(void)
{
    CHECK_EQUAL(text_width("a模e\xcc\x81"), 4);
    CHECK_EQUAL(text_bytes_within("a模b", 2), 1);
    CHECK_EQUAL(text_bytes_within("a模b", 3), 4);
}

static void test_units_keep_three_digits(void)
{
    CHECK_TEXT(readable_duration(999).text, "999 ns");
    CHECK_TEXT(readable_duration(999600).text, "1.00 ms");
    CHECK_TEXT(readable_duration(9996).text, "10.0 us");
    CHECK_TEXT(readable_duration(KLAP_NONE).text, "-");
    CHECK_TEXT(readable_bytes(3 << 19).text, "1.50 MiB");
    CHECK_TEXT(readable_count(-123456).text, "-123,456");
    CHECK_TEXT(readable_share(0.00001).text, "<0.1%");
    CHECK_TEXT(readable_share(0.99999).text, ">99.9%");
}

int main(void)
{
    return RUN_TESTS(TEST(test_only_invalid_utf8_is_replaced),
                     TEST(test_each_output_keeps_text_plain),
                     TEST(test_width_counts_terminal_columns), TEST(test_units_keep_three_digits));
}
