/* Loads backends into the command line, to ask them about devices and variables. */
#ifndef KERNLAP_CLI_PLUGINS_H
#define KERNLAP_CLI_PLUGINS_H

#include "core/config/plugin.h"

/* The path of libkernlap, beside this program's own folder. */
const char *plugins_library_path(void);

enum klap_status plugins_locate(const char *name, char out_path[PATH_MAX],
                                struct klap_error *out_error);

/* Call it before KERNLAP_OUTPUT is set for a program, or the library would record us. */
enum klap_status plugins_open(const char *name, struct klap_backend *out_backend,
                              struct klap_error *out_error);

#endif
