#include "analysis/trace_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static enum klap_status cannot_read(const char *path, struct klap_error *out_error)
{
    return klap_error_set(out_error, KLAP_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
}

/* A file that was renamed still says in its header whose it is. */
static enum klap_status read_name(const char *path, struct segment_name *out_name,
                                  struct klap_error *out_error)
{
    struct segment_reader *reader;
    enum klap_status status = segment_reader_open(path, UINT64_MAX, &reader, out_error);
    const Klap__Batch *batch = status == KLAP_OK ? segment_reader_next(reader) : NULL;

    if (batch && batch->header)
        *out_name = (struct segment_name){batch->header->pid, batch->header->process_id,
                                          batch->header->segment};
    else
        *out_name = (struct segment_name){.process_id = (uintptr_t)path};
    segment_reader_close(reader);
    return status;
}

static enum klap_status add_file(struct trace_files *files, const char *directory,
                                 const char *file_name, bool is_named_alone,
                                 struct klap_error *out_error)
{
    struct segment_file file = {
        .path = string_pool_format(&files->strings, "%s/%s", directory, file_name),
        .directory = string_pool_add(&files->strings, directory),
        .is_named_alone = is_named_alone,
    };
    struct stat status;

    if (!file.path || !file.directory || !ARRAY_RESERVE(&files->segments, 1))
        return cannot_read(file_name, out_error);
    if (stat(file.path, &status) != 0) /* A flight recorder may just have removed it. */
        return errno == ENOENT ? KLAP_OK : cannot_read(file.path, out_error);
    if (!S_ISREG(status.st_mode))
        return klap_error_set(out_error, KLAP_INVALID,
                              "%s is not a kernlap trace: it is no plain file", file.path);
    file.size_bytes = (uint64_t)status.st_size;
    if (!segment_name_parse(file_name, &file.name)) {
        enum klap_status result =
            file.size_bytes ? read_name(file.path, &file.name, out_error)
                            : klap_error_set(out_error, KLAP_INVALID,
                                             "%s is empty, so not a kernlap trace", file.path);
        if (result != KLAP_OK)
            return result;
    }
    files->segments.items[files->segments.count++] = file;
    return KLAP_OK;
}

static bool is_segment_name(const char *file_name)
{
    const char *suffix = strrchr(file_name, '.');

    /* macOS adds a hidden ._ file beside each one that it copies. */
    return *file_name != '.' && suffix && strcmp(suffix, SEGMENT_SUFFIX) == 0;
}

static enum klap_status add_directory(struct trace_files *files, const char *path,
                                      struct klap_error *out_error)
{
    enum klap_status status = KLAP_OK;
    bool is_trace = false;
    DIR *directory = opendir(path);

    if (!directory)
        return cannot_read(path, out_error);
    for (const struct dirent *entry; status == KLAP_OK && (entry = readdir(directory));) {
        is_trace |= is_segment_name(entry->d_name) || strcmp(entry->d_name, RUN_FILE_NAME) == 0;
        if (is_segment_name(entry->d_name))
            status = add_file(files, path, entry->d_name, false, out_error);
    }
    closedir(directory);
    if (is_trace)
        return status;
    return klap_error_set(out_error, KLAP_INVALID,
                          "%s is not a kernlap trace: it holds no " SEGMENT_SUFFIX
                          " file; `kernlap record -o DIR` makes one",
                          path);
}

static int compare_names(const struct segment_file *a, const struct segment_file *b)
{
    if (a->name.process_id != b->name.process_id)
        return a->name.process_id < b->name.process_id ? -1 : 1;
    return (a->name.index > b->name.index) - (a->name.index < b->name.index);
}

/* Of two copies of a segment, the longer comes first and is kept. */
static int compare_files(const void *left, const void *right)
{
    const struct segment_file *a = left, *b = right;
    int order = compare_names(a, b);

    return order ? order : (a->size_bytes < b->size_bytes) - (a->size_bytes > b->size_bytes);
}

static void sort_and_merge(struct trace_files *files)
{
    struct segment_file *segments = files->segments.items;
    size_t kept = 0;

    if (!segments)
        return;
    qsort(segments, files->segments.count, sizeof *segments, compare_files);
    for (size_t i = 0; i < files->segments.count; i++)
        if (kept == 0 || compare_names(&segments[kept - 1], &segments[i]) != 0)
            segments[kept++] = segments[i];
    files->segments.count = kept;
}

enum klap_status trace_files_add(struct trace_files *files, const char *path,
                                 struct klap_error *out_error)
{
    char directory[PATH_MAX], file_name[PATH_MAX];
    struct stat status;

    if (stat(path, &status) != 0)
        return cannot_read(path, out_error);
    snprintf(directory, sizeof directory, "%s", path);
    snprintf(file_name, sizeof file_name, "%s", path);
    enum klap_status result =
        S_ISDIR(status.st_mode)
            ? add_directory(files, path, out_error)
            : add_file(files, dirname(directory), basename(file_name), true, out_error);
    sort_and_merge(files);
    return result;
}

void trace_files_free(struct trace_files *files)
{
    for (size_t i = 0; i < files->segments.count; i++) {
        if (files->segments.items[i].held_fd > 0)
            close(files->segments.items[i].held_fd);
        free(files->segments.items[i].tail.frames.items);
    }
    free(files->segments.items);
    string_pool_clear(&files->strings);
}

size_t trace_files_series_length(const struct trace_files *files, size_t first)
{
    const struct segment_file *segments = files->segments.items;
    size_t end = first;

    while (end < files->segments.count &&
           segments[end].name.process_id == segments[first].name.process_id)
        end++;
    return end - first;
}

static enum klap_status recover(struct segment_file *series, size_t length, bool may_use_memory,
                                struct klap_error *out_error)
{
    enum klap_status result = KLAP_OK;
    bool has_header = false;
    struct stat status;

    /* The last segment lacks a header if the process died while making it. */
    for (size_t i = length; i-- > 0 && !has_header;) {
        struct segment_reader *reader;

        if (segment_reader_open(series[i].path, UINT64_MAX, &reader, NULL) != KLAP_OK)
            continue;
        const Klap__Batch *batch = segment_reader_next(reader);
        has_header = batch && batch->header;
        if (has_header)
            result = recover_process(series[i].directory, batch->header, out_error);
        if (result == KLAP_IO_ERROR && may_use_memory &&
            recover_into_memory(series[i].directory, batch->header, &series[i].tail))
            result = KLAP_OK;
        segment_reader_close(reader);
    }
    for (size_t i = 0; i < length; i++)
        if (stat(series[i].path, &status) == 0)
            series[i].size_bytes = (uint64_t)status.st_size;
    return result;
}

enum klap_status trace_files_recover(struct segment_file *series, size_t length,
                                     struct klap_error *out_error)
{
    return recover(series, length, false, out_error);
}

enum klap_status trace_files_settle(struct segment_file *series, size_t length,
                                    struct klap_error *out_error)
{
    enum klap_status result = recover(series, length, true, out_error);

    for (size_t i = 0; i < length; i++) {
        if (series[i].tail.frames.count && series[i].size_bytes > series[i].tail.after_bytes)
            series[i].size_bytes = series[i].tail.after_bytes;
        if (result == KLAP_WRONG_STATE && length > 1)
            series[i].held_fd = open(series[i].path, O_RDONLY | O_CLOEXEC);
    }
    return result;
}

enum klap_status segment_file_open(const struct segment_file *file,
                                   struct segment_reader **out_reader, struct klap_error *out_error)
{
    char held_path[32];
    enum klap_status status =
        segment_reader_open(file->path, file->size_bytes, out_reader, out_error);

    snprintf(held_path, sizeof held_path, "/proc/self/fd/%d", file->held_fd);
    if (status == KLAP_IO_ERROR && file->held_fd > 0)
        status = segment_reader_open(held_path, file->size_bytes, out_reader, out_error);
    if (status == KLAP_OK)
        segment_reader_set_tail(*out_reader, file->tail.frames.items, file->tail.frames.count);
    return status;
}
