#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/plugins.h"
#include "core/base/sized.h"

static const char help[] = "Usage: kernlap devices [--backends LIST]\n"
                           "Lists each backend with its devices, or says why it is unavailable.\n\n"
                           "  --backends LIST  names, or paths of plug-ins, separated by commas\n"
                           "                   (default: every built-in backend)\n\n"
                           "Examples:\n"
                           "  kernlap devices\n"
                           "  kernlap devices --backends ./my_npu.so\n";

static void print_device(const struct klap_device_info *info, void *user)
{
    struct klap_device_info device;

    if (!sized_copy(&device, sizeof device, info) || !device.name)
        return;
    ++*(size_t *)user;
    printf("  %s%s%s\n", device.name, device.is_cpu ? " (runs on the CPU)" : "",
           device.is_simulated && !strcasestr(device.name, "simulated") ? " (simulated)" : "");
    if (device.driver)
        printf("    driver:           %s\n", device.driver);
    if (device.resolution_ns > 0)
        printf("    timer resolution: %g ns\n", device.resolution_ns);
    else
        puts("    timer resolution: none stated");
    printf("    calibration:      %s\n", device.calibration ? device.calibration : "none stated");
}

static void print_backend(const char *name)
{
    struct klap_backend backend;
    struct klap_error error = {"the backend gave no reason"};
    size_t device_count = 0;
    enum klap_status status = plugins_open(name, &backend, &error);

    puts(status == KLAP_OK ? backend.name : name);
    fflush(stdout); /* A driver may crash. */
    if (status == KLAP_OK && backend.list_devices)
        status = backend.list_devices(print_device, &device_count, &error);
    if (status != KLAP_OK)
        printf("  unavailable: %s\n", error.message);
    else if (device_count == 0)
        puts("  no devices listed");
}

static int print_chosen(char *list)
{
    char path[PATH_MAX];
    struct klap_error error;

    for (const char *name; (name = plugin_next_name(&list));) {
        if (plugins_locate(name, path, &error) == KLAP_INVALID)
            return cli_usage_error("devices", "%s", error.message);
        print_backend(name);
    }
    return EXIT_SUCCESS;
}

int command_devices(int argc, char **argv)
{
    static const struct option options[] = {
        {"backends", required_argument, NULL, 'b'}, {"help", no_argument, NULL, 'h'}, {0}};
    char *chosen = NULL;

    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option != 'b')
            return cli_option_error(option, argv);
        chosen = optarg;
    }
    if (optind < argc)
        return cli_usage_error("devices", "unexpected argument \"%s\"", argv[optind]);
    if (chosen)
        return print_chosen(chosen);
    for (const char *const *name = builtin_backend_names; *name; name++)
        print_backend(*name);
    return EXIT_SUCCESS;
}
