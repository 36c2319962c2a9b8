#include "core/buffer/recovery.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/buffer/drain.h"

/* A copy of a trace must not take the buffer from the original. A trace that was moved may. */
static bool belongs_elsewhere(struct buffer_header *header, const char *directory)
{
    struct segment_name segment = header->committed.segment;
    struct stat original, here;
    char path[PATH_MAX];

    header->trace_directory[sizeof header->trace_directory - 1] = '\0';
    return segment_path(header->trace_directory, &segment, path) && access(path, F_OK) == 0 &&
           stat(header->trace_directory, &original) == 0 && stat(directory, &here) == 0 &&
           (original.st_dev != here.st_dev || original.st_ino != here.st_ino);
}

static void count_damage(struct drain *drain)
{
    struct loss_slot *slot = &drain->buffer->header->losses[MAX_LOSSES - 1];

    if (!drain->damaged_chunks)
        return;
    snprintf(slot->what, sizeof slot->what, LOST_FRAMES);
    snprintf(slot->cause, sizeof slot->cause, "the buffer was damaged, perhaps by a stray write");
    slot->count = drain->damaged_chunks;
}

static int drain_all(struct buffer *buffer, const char *directory)
{
    struct drain drain = {.buffer = buffer, .directory = directory};
    char boot_id[BOOT_ID_BYTES];

    host_boot_id(boot_id);
    drain.can_sample_clock = strncmp(boot_id, buffer->header->boot_id, sizeof boot_id) == 0;
    int failure = drain_take_over(&drain);
    for (bool has_more = !buffer->header->committed.has_ended; has_more && !failure;)
        failure = drain_batch(&drain, &has_more);
    count_damage(&drain);
    if (!failure)
        failure = drain_end(&drain, KLAP__ENDING__ENDING_RECOVERED);
    drain_free(&drain);
    return failure;
}

static enum klap_status recover_file(const char *buffer_directory, const char *directory,
                                     const Klap__Header *header, struct klap_error *out_error)
{
    struct buffer buffer;
    char path[PATH_MAX];

    /* Only a name of our own making is ever opened, whatever the trace says. */
    if (!buffer_path(buffer_directory, header->process_id, path))
        return KLAP_OK;
    int failure = buffer_adopt(&buffer, path);
    if (failure == ENODATA)
        unlink(path);
    if (failure == ENODATA || failure == ENOENT || failure == ENOTDIR)
        return KLAP_OK;
    if (failure == EWOULDBLOCK)
        return klap_error_set(out_error, KLAP_WRONG_STATE, "process %" PRId64 " is still running",
                              header->pid);
    const char *cause = NULL;
    if (!failure) {
        if (buffer.header->process_id != header->process_id)
            failure = EPROTO;
        else if (buffer_directory != directory && belongs_elsewhere(buffer.header, directory))
            cause = "this is a copy of the trace; report the original first";
        else
            failure = drain_all(&buffer, directory);
        buffer_unmap(&buffer);
    }
    if (failure)
        cause = failure == EPROTO ? "it is damaged, or from another version of kernlap"
                                  : strerror(failure);
    if (!cause)
        return KLAP_OK;
    return klap_error_set(out_error, KLAP_IO_ERROR,
                          "the last records are in %s, and cannot be added to the trace: %s", path,
                          cause);
}

enum klap_status recover_process(const char *directory, const Klap__Header *header,
                                 struct klap_error *out_error)
{
    char named_path[PATH_MAX];

    snprintf(named_path, sizeof named_path, "%.*s", (int)header->buffer_path.len,
             header->buffer_path.len ? (const char *)header->buffer_path.data : "");
    enum klap_status status = recover_file(directory, directory, header, out_error);
    if (status == KLAP_OK && *named_path)
        status = recover_file(dirname(named_path), directory, header, out_error);
    return status;
}
