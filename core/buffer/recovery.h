/* Saves what a process left in its buffer when it crashed, was killed, or called exec or _exit. */
#ifndef KERNLAP_CORE_BUFFER_RECOVERY_H
#define KERNLAP_CORE_BUFFER_RECOVERY_H

#include <kernlap/backend.h>

#include "proto/trace.pb-c.h"

/* Appends the buffer's records to the process's last segment in `directory`, and removes the
 * buffer. `header` is that segment's. KLAP_OK also if there is no buffer; KLAP_WRONG_STATE if the
 * process is still running. After any other failure the buffer stays, for a later try. */
enum klap_status recover_process(const char *directory, const Klap__Header *header,
                                 struct klap_error *out_error);

#endif
