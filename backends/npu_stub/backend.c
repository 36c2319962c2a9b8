/* The backend of the simulated NPU. It turns a runtime's profiler callbacks into kernlap's reports,
 * through public headers only. docs/backends.md explains the interface. */
#include <kernlap/runtime.h>
#include <simnpu_profiler.h>
#include <stdatomic.h>
#include <unistd.h>

#include "models.h"

/* The narrowest bracket decides the error bound, and a first read is slow from cold caches. */
#define READS_PER_CALIBRATION 3

static struct simnpu_clock_config clock_config;

/* Written under the runtime's lock, before any callback that needs them. */
static klap_device device;
static klap_pool pool;
static _Atomic klap_clock device_clock;

/* The process that has used the device. A fork() child has not, until it says so. */
static _Atomic pid_t user_pid;

/* ---- The device ---- */

static struct klap_device_info describe_device(uint64_t frequency_hz)
{
    return (struct klap_device_info){
        .size = sizeof(struct klap_device_info),
        .backend = "npu_stub",
        .name = SIMNPU_DEVICE_NAME,
        .driver = "simnpu " KLAP_VERSION,
        .calibration = "paired clock reads",
        .memory_bytes = SIMNPU_MEMORY_BYTES,
        .resolution_ns = 1e9 / frequency_hz,
        .is_simulated = true,
    };
}

/* Registers on first use, so that a program that never touches the device does not show it. */
static void note_use(void)
{
    if (!device) {
        const struct klap_device_info info = describe_device(clock_config.frequency_hz);

        device = klap_device_register(&info);
        pool = klap_pool_register(device, "simnpu pool");
    }
    if (!device_clock)
        device_clock = klap_clock_register(&(struct klap_clock_info){
            .size = sizeof(struct klap_clock_info),
            .device = device,
            .valid_bits = clock_config.counter_bits,
            .period_ns = 1e9 / clock_config.frequency_hz,
        });
    user_pid = getpid();
}

static bool is_in_use(void)
{
    return user_pid == getpid();
}

static uint64_t on_stream_created(void)
{
    note_use();
    return klap_queue_register(
        &(struct klap_queue_info){.size = sizeof(struct klap_queue_info), .device = device});
}

/* ---- Completions ---- */

/* The ticks go on raw. Only kernlap, with all the samples, can place them. */
static void report_record(const struct simnpu_task_record *record)
{
    klap_completion_report(&(struct klap_completion){
        .size = sizeof(struct klap_completion),
        .id = record->task_tag,
        .clock = device_clock,
        .start_device_ticks = record->start_ticks,
        .end_device_ticks = record->end_ticks,
    });
}

static void poll_records(void)
{
    if (is_in_use())
        simnpu_records_collect(report_record);
}

static void flush_records(void)
{
    if (is_in_use())
        simnpu_records_flush(report_record);
}

/* ---- The clock ---- */

/* The pid of the process whose clock has been sampled since the backend started. */
static _Atomic pid_t calibrated_pid;
static _Thread_local uint64_t reset_after_host_ticks;

static void calibrate(void)
{
    if (!is_in_use())
        return;
    for (int i = 0; i < READS_PER_CALIBRATION; i++) {
        struct klap_clock_sample sample = {.size = sizeof(sample), .clock = device_clock};

        sample.after_host_ticks = klap_host_ticks();
        sample.device_ticks = simnpu_clock_read();
        sample.before_host_ticks = klap_host_ticks();
        klap_clock_sample_report(&sample);
    }
}

/* kernlap's first `calibrate` came before the device was in use. */
static void calibrate_before_first_task(void)
{
    const pid_t pid = user_pid;

    if (calibrated_pid != pid && atomic_exchange(&calibrated_pid, pid) != pid)
        calibrate();
}

/* Each side of a reset is fitted alone, so each gets samples right at its edge. */
static void on_clock_reset_begin(void)
{
    flush_records();
    calibrate();
    reset_after_host_ticks = klap_host_ticks();
}

static void on_clock_reset_end(void)
{
    klap_clock_reset_report(device_clock, reset_after_host_ticks, klap_host_ticks());
    calibrate();
}

/* ---- Launches and waits ---- */

static _Thread_local struct klap_launch launch;
static _Thread_local bool is_in_collective_call;

static const struct {
    enum klap_task_kind kind;
    enum klap_direction direction;
} task_kinds[] = {
    [SIMNPU_TASK_OPERATOR] = {KLAP_TASK_KERNEL, KLAP_NO_DIRECTION},
    [SIMNPU_TASK_COPY_TO_DEVICE] = {KLAP_TASK_COPY, KLAP_HOST_TO_DEVICE},
    [SIMNPU_TASK_COPY_TO_HOST] = {KLAP_TASK_COPY, KLAP_DEVICE_TO_HOST},
    [SIMNPU_TASK_COPY_ON_DEVICE] = {KLAP_TASK_COPY, KLAP_DEVICE_TO_DEVICE},
    [SIMNPU_TASK_EVENT] = {KLAP_TASK_SYNC, KLAP_NO_DIRECTION},
    [SIMNPU_TASK_MARK] = {KLAP_TASK_SYNC, KLAP_NO_DIRECTION},
    [SIMNPU_TASK_ALL_REDUCE] = {KLAP_TASK_COLLECTIVE, KLAP_NO_DIRECTION},
};

static void report_arguments(const struct simnpu_operator *op)
{
    const struct klap_argument arguments[] = {
        {.index = 0, .role = KLAP_TENSOR_INPUT, .handle = op->input},
        {.index = 1, .role = KLAP_TENSOR_OUTPUT, .handle = op->output},
        {.index = 2, .role = KLAP_TENSOR_INPUT, .handle = op->weights},
        {.index = 3, .role = KLAP_TENSOR_INPUT, .handle = op->bias},
    };

    klap_launch_arguments(&launch, arguments, sizeof(arguments) / sizeof(arguments[0]));
}

static uint64_t on_launch_begin(const struct simnpu_launch_info *info)
{
    const bool is_on_dsp = info->op && info->op->core == SIMNPU_DSP_CORE;

    calibrate_before_first_task();
    launch = (struct klap_launch){
        .size = sizeof(launch),
        .type = is_on_dsp ? KLAP_EVENT_DSP_TASK : KLAP_EVENT_TPU_TASK,
        .invoke_type =
            info->is_blocking ? KLAP_EVENT_TPU_TASK_INVOKE : KLAP_EVENT_TPU_TASK_INVOKE_ASYNC,
        .kind = task_kinds[info->kind].kind,
        .direction = task_kinds[info->kind].direction,
        .queue = info->stream_tag,
        .is_blocking = info->is_blocking,
        .bytes = info->copy_bytes,
    };
    if (!klap_launch_begin(&launch))
        return 0;
    launch.name = klap_intern(info->name);
    launch.api = klap_intern(info->function);
    if (info->op && klap_shapes_enabled())
        report_arguments(info->op);
    if (info->op) {
        const char *node = launch.context.node ? klap_name_text(launch.context.node) : info->name;

        klap_launch_operator(&launch, register_operator(launch.context.model, node, info->op));
    }
    if (info->kind == SIMNPU_TASK_MARK)
        klap_launch_marker(&launch, info->mark_tag); /* Both number their tags as CANN does. */
    is_in_collective_call = info->kind == SIMNPU_TASK_ALL_REDUCE &&
                            klap_api_begin(klap_api_register_standard(KLAP_CALL_COLLECTIVE_LAUNCH));
    return launch.id;
}

static void on_launch_end(void)
{
    if (is_in_collective_call)
        klap_end();
    klap_launch_end(&launch);
    if (launch.is_blocking)
        simnpu_records_collect(report_record);
}

static bool on_wait_begin(const char *function, uint64_t stream_tag)
{
    const struct klap_api_info api = {sizeof(api), function, .level = KLAP_LEVEL_RUNTIME};

    return klap_wait_begin(klap_api_register(&api), stream_tag);
}

/* Collecting now, and not at the next poll, bounds the tasks' ends tightly, and gets them into the
 * buffer before the program can crash. */
static void on_wait_end(void)
{
    simnpu_records_collect(report_record);
    klap_end();
}

/* ---- Memory ---- */

static void on_buffer_created(const struct simnpu_buffer_info *info)
{
    static const struct klap_context nobody = {.step = KLAP_NONE, .input_timestamp = KLAP_NONE};

    note_use();
    klap_allocation_report(&(struct klap_allocation){
        .size = sizeof(struct klap_allocation),
        .device = device,
        .pool = pool,
        .handle = (uintptr_t)info->buffer,
        .bytes = info->size_bytes,
        .kind = klap_intern("buffer"),
        /* The thread that starts kernlap need not be the one that made the buffer. */
        .context = info->is_earlier ? &nobody : NULL,
    });
}

static void on_buffer_released(const struct simnpu_buffer *buffer)
{
    klap_buffer_describe(buffer, NULL); /* The pool will hand out this handle again. */
    klap_free_report(device, pool, (uintptr_t)buffer);
}

static void on_pool_resized(uint64_t reserved_bytes)
{
    note_use();
    klap_pool_reserve(pool, reserved_bytes);
}

static void on_model_loaded(const struct simnpu_model_info *info)
{
    note_use();
    register_model(info, device, pool);
}

/* ---- The plug-in ---- */

static enum klap_status start(struct klap_error *out_error)
{
    static const struct simnpu_profiler profiler = {
        .on_stream_created = on_stream_created,
        .on_buffer_created = on_buffer_created,
        .on_buffer_released = on_buffer_released,
        .on_pool_resized = on_pool_resized,
        .on_launch_begin = on_launch_begin,
        .on_launch_end = on_launch_end,
        .on_wait_begin = on_wait_begin,
        .on_wait_end = on_wait_end,
        .on_clock_reset_begin = on_clock_reset_begin,
        .on_clock_reset_end = on_clock_reset_end,
        .on_model_loaded = on_model_loaded,
        .on_phase_begin = on_phase_begin,
        .on_phase_end = on_phase_end,
        .on_pass_ended = on_pass_ended,
    };

    (void)out_error;
    clock_config = (struct simnpu_clock_config){
        .frequency_hz = klap_setting_number("npu_frequency_hz"),
        .counter_bits = klap_setting_number("npu_counter_bits"),
        .offset_ns = klap_setting_number("npu_offset"),
        .drift_ppm = klap_setting_number("npu_drift_ppm"),
        .wander_ppb = klap_setting_number("npu_wander_ppb"),
        .wander_period_ns = klap_setting_number("npu_wander_period"),
        .read_latency_ns = klap_setting_number("npu_read_latency"),
        .read_jitter_ns = klap_setting_number("npu_read_jitter"),
        .reset_after_ns = klap_setting_number("npu_reset_after"),
        .completion_delay_ns = klap_setting_number("npu_completion_delay"),
        .shuffles_completions = klap_setting_number("npu_shuffle_completions"),
    };
    /* Subscribing sets the counter, so after a `stop` it is a new clock. */
    device_clock = 0;
    user_pid = calibrated_pid = 0;
    simnpu_profiler_subscribe(&profiler, &clock_config);
    return KLAP_OK;
}

static enum klap_status list_devices(klap_device_visitor *visit, void *user,
                                     struct klap_error *out_error)
{
    const struct klap_device_info info = describe_device(klap_setting_number("npu_frequency_hz"));

    (void)out_error;
    visit(&info, user);
    return KLAP_OK;
}

const struct klap_backend *klap_backend_query(uint32_t host_version)
{
    static const struct klap_backend backend = {
        .size = sizeof(backend),
        .version = KLAP_BACKEND_VERSION,
        .name = "npu_stub",
        .start = start,
        .poll = poll_records,
        .calibrate = calibrate,
        .flush = flush_records,
        .stop = simnpu_profiler_unsubscribe,
        .list_devices = list_devices,
    };

    return host_version >= KLAP_BACKEND_VERSION ? &backend : NULL;
}
