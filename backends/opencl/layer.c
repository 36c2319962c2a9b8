#include "backends/opencl/layer.h"

#include "backends/opencl/calls.h"
#include "backends/opencl/hooks.h"
#include "backends/opencl/kernels.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/probes.h"
#include "backends/opencl/svm.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { OUR_SLOT_COUNT = sizeof(cl_icd_dispatch) / sizeof(void *) };

/* From cl_loader_layers 1.0.1, which is newer than some headers. */
KLAP_API cl_int clInitLayerWithProperties(cl_uint num_entries,
                                          const cl_icd_dispatch *target_dispatch,
                                          cl_uint *num_entries_ret,
                                          const cl_icd_dispatch **layer_dispatch_ret,
                                          const cl_properties *properties);
KLAP_API cl_int clDeinitLayer(void);

static cl_icd_dispatch table;
static atomic_bool was_loaded;
static bool is_in_chain, loader_calls_deinit;
static pthread_mutex_t driver_use_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool fork_holds_lock;

bool layer_was_loaded(void)
{
    return was_loaded;
}

void layer_use_driver(void (*work)(void))
{
    if (process_is_exiting || !lock_patiently(&driver_use_lock))
        return;
    if (!process_is_exiting)
        work();
    pthread_mutex_unlock(&driver_use_lock);
}

static void leave_driver(void)
{
    bool is_locked = lock_patiently(&driver_use_lock);

    if (!atomic_exchange(&process_is_exiting, true) && backend_is_started) {
        const struct collection last = {.is_full = true, .is_patient = true, .keeps_events = true};

        queues_collect(&last);
        probes_collect_at_exit(&last);
        devices_read_timers();
    }
    if (is_locked)
        pthread_mutex_unlock(&driver_use_lock);
}

/* A child must not inherit a driver's lock that a thread of kernlap's was holding. */
static void hold_off_driver_use(void)
{
    fork_holds_lock = lock_patiently(&driver_use_lock);
}

static void allow_driver_use(void)
{
    if (fork_holds_lock)
        pthread_mutex_unlock(&driver_use_lock);
}

static void reset_after_fork(void)
{
    pthread_mutex_init(&driver_use_lock, NULL);
    recording_number++;
    queues_forget_commands();
    devices_reset_after_fork();
    svm_reset_after_fork();
}

typedef void CL_CALLBACK context_callback(const char *error, const void *data, size_t bytes,
                                          void *user);

static cl_context track_context(cl_context context)
{
    static atomic_flag has_exit_handler = ATOMIC_FLAG_INIT;
    KEEP_ERRNO;

    if (!context)
        return NULL;
    /* Only now has the driver registered its own exit handlers, which must run after ours. */
    if (!loader_calls_deinit && !atomic_flag_test_and_set(&has_exit_handler))
        atexit(leave_driver);
    device_of_context(context, &(bool){false});
    return context;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint device_count,
                                 const cl_device_id *devices, context_callback *notify, void *user,
                                 cl_int *out_status)
{
    API_SPAN(clCreateContext);
    return track_context(
        driver.clCreateContext(properties, device_count, devices, notify, user, out_status));
}

static cl_context create_context_from_type(const cl_context_properties *properties,
                                           cl_device_type type, context_callback *notify,
                                           void *user, cl_int *out_status)
{
    API_SPAN(clCreateContextFromType);
    return track_context(
        driver.clCreateContextFromType(properties, type, notify, user, out_status));
}

static void install_hooks(void)
{
    calls_intern();
    table = driver;
    HOOK(&table, clCreateContext, create_context);
    HOOK(&table, clCreateContextFromType, create_context_from_type);
    builds_install(&table);
    extensions_install(&table);
    kernels_install(&table);
    memory_install(&table);
    queues_install(&table);
    svm_install(&table);
    synchronization_install(&table);
    transfers_install(&table);
}

static cl_int join_chain(cl_uint slot_count, const cl_icd_dispatch *target, cl_uint *out_slot_count,
                         const cl_icd_dispatch **out_table, bool calls_deinit)
{
    KEEP_ERRNO;

    if (slot_count > OUR_SLOT_COUNT)
        slot_count = OUR_SLOT_COUNT;
    /* The hooks call OpenCL 1.1 functions without a check. */
    if (!target || !out_slot_count || !out_table ||
        slot_count * sizeof(void *) <= offsetof(cl_icd_dispatch, clSetMemObjectDestructorCallback))
        return CL_INVALID_VALUE;
    /* Listed twice, the layer would call itself for ever. */
    if (is_in_chain)
        return CL_INVALID_OPERATION;
    is_in_chain = true;
    loader_calls_deinit = calls_deinit;
    memset(&driver, 0, sizeof driver);
    memcpy(&driver, target, slot_count * sizeof(void *));
    install_hooks();
    process_is_exiting = false;
    if (!atomic_exchange(&was_loaded, true))
        pthread_atfork(hold_off_driver_use, allow_driver_use, reset_after_fork);
    /* Such a loader would not tell us of a dlclose(), and our table points into it. */
    if (!calls_deinit)
        dlopen(LOADER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    *out_slot_count = slot_count;
    *out_table = &table;
    return CL_SUCCESS;
}

KLAP_API cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "kernlap " KLAP_VERSION;

    if (param_name == CL_LAYER_API_VERSION)
        return answer_query(&version, sizeof version, param_value_size, param_value,
                            param_value_size_ret);
    if (param_name == CL_LAYER_NAME)
        return answer_query(name, sizeof name, param_value_size, param_value, param_value_size_ret);
    return CL_INVALID_VALUE;
}

KLAP_API cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                            cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    return join_chain(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret, false);
}

cl_int clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                 cl_uint *num_entries_ret,
                                 const cl_icd_dispatch **layer_dispatch_ret,
                                 const cl_properties *properties)
{
    (void)properties;
    return join_chain(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret, true);
}

cl_int clDeinitLayer(void)
{
    KEEP_ERRNO;

    leave_driver();
    queues_forget_commands();
    devices_forget();
    is_in_chain = false;
    return CL_SUCCESS;
}
