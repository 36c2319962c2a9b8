/* kernlap-demo: two small neural networks on two threads. The annotations are in model.c. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <kernlap/backend.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "model.h"

/* Outputs are probabilities, and devices round differently. */
#define TOLERANCE 1e-4f

static const char usage[] =
    "Usage: kernlap-demo [--device opencl|vulkan|npu] [--steps N]\n"
    "Runs a CNN and an MLP on two threads and checks them against the CPU.\n"
    "\n"
    "  --device NAME  opencl (the default), vulkan, or npu, which is simulated\n"
    "  --steps N      inputs for each model (default 20)\n"
    "\n"
    "To profile it: kernlap record -o run -- kernlap-demo && kernlap report run\n";

struct options {
    const struct device *device;
    int64_t step_count;
};

struct job {
    const struct options *options;
    const struct network *network;
    pthread_t thread;
    float difference;
};

static _Noreturn void reject(const char *argument, const char *problem)
{
    fprintf(stderr, "kernlap-demo: '%s' %s\n", argument, problem);
    exit(2);
}

static int64_t parse_step_count(const char *text)
{
    char *end;

    errno = 0;
    const int64_t count = strtoll(text, &end, 10);
    if (errno || *end || count < 1)
        reject(text, "is no number of steps; give a whole number from 1 up");
    return count;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},
        {"steps", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct options options = {.step_count = 20};
    const char *device_name = "opencl";

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'd') {
            device_name = optarg;
        } else if (option == 's') {
            options.step_count = parse_step_count(optarg);
        } else {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
    if (optind < argc)
        reject(argv[optind], "is no option; see --help");
    options.device = device_find(device_name);
    if (!options.device)
        reject(device_name, "is no device; choose opencl, vulkan or npu");
    return options;
}

static void warn_if_unseen(const struct device *device)
{
#ifdef KLAP_DISABLE
    (void)device;
#else
    if (klap_state_get() != KLAP_OFF && !strstr(klap_setting_text("backends"), device->backend))
        fprintf(stderr,
                "kernlap-demo: kernlap is not watching this device; "
                "give `kernlap record` the option --backends %s\n",
                device->backend);
#endif
}

static void *run_job(void *argument)
{
    struct job *job = argument;

    /* Timelines show a thread's name. */
    pthread_setname_np(pthread_self(), job->network->name);
    job->difference = model_run(job->options->device, job->network, job->options->step_count);
    return NULL;
}

int main(int argc, char **argv)
{
    const struct options options = parse_options(argc, argv);
    struct job jobs[] = {
        {.options = &options, .network = &cnn_network},
        {.options = &options, .network = &mlp_network},
    };
    const size_t job_count = sizeof(jobs) / sizeof(jobs[0]);
    int status = 0;

    warn_if_unseen(options.device);
    printf("device: %s\n", options.device->open());
    for (size_t i = 0; i < job_count; i++) {
        const int error = pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]);

        if (error)
            fail("cannot start a thread: %s", strerror(error));
    }
    for (size_t i = 0; i < job_count; i++) {
        pthread_join(jobs[i].thread, NULL);
        const bool matches = jobs[i].difference <= TOLERANCE;

        printf("%s: %" PRId64 " steps, %s the CPU (largest difference %.1e)\n",
               jobs[i].network->name, options.step_count, matches ? "matches" : "DIFFERS from",
               jobs[i].difference);
        status |= !matches;
    }
    options.device->close();
    return status;
}
