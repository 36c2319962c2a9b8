#include <kernlap/backend.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum klap_status klap_error_set(struct klap_error *out_error, enum klap_status status,
                                const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;

    va_start(arguments, format);
    if (out_error)
        vsnprintf(out_error->message, sizeof out_error->message, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    return status;
}
