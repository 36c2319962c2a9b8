/* The destination of `-o FILE`. A file is written under another name and renamed when it is whole,
 * so a failure or an interrupt leaves what was there before. Only one may be open at a time. */
#ifndef KERNLAP_CLI_OUTPUT_FILE_H
#define KERNLAP_CLI_OUTPUT_FILE_H

#include <stdio.h>

#include <kernlap/kernlap.h>

struct output_file {
    FILE *stream;
    const char *name;     /* For messages. */
    char *temporary_path; /* Of `stream`. NULL for stdout, a device or a pipe. */
    char *final_path;
};

/* A `path` of NULL or "-" is stdout. `path` must outlive the file. */
enum klap_status output_file_open(const char *path, struct output_file *out_file,
                                  struct klap_error *out_error);

/* Keeps the file if `status`, the outcome of writing it, is KLAP_OK and no write failed. Returns
 * `status`, or else the write error. */
enum klap_status output_file_close(struct output_file *file, enum klap_status status,
                                   struct klap_error *out_error);

#endif
