#include "backends/vulkan/layer.h"

#include "backends/vulkan/commands.h"
#include "backends/vulkan/descriptors.h"
#include "backends/vulkan/memory.h"
#include "backends/vulkan/physical_device.h"
#include "backends/vulkan/pipelines.h"
#include "backends/vulkan/queue.h"
#include "backends/vulkan/submit.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FAMILIES = 64 };

struct layer_settings layer_settings;
atomic_bool layer_has_seen_instance;
atomic_uint layer_missed_device_count;

static struct handle_map instances_by_key;

static struct instance *instance_of(const void *dispatchable)
{
    return handle_map_get(&instances_by_key, dispatch_key(dispatchable));
}

/* The loader's instance and device structs begin alike, and it means them to be changed. */
static void *find_loader_info(const void *chain, VkStructureType type, VkLayerFunction function)
{
    const VkLayerDeviceCreateInfo *info = chain_find(chain, type);

    while (info && info->function != function)
        info = chain_find(info->pNext, type);
    return (void *)info;
}

static bool has_name(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return false;
}

/* A copy of `names` with one more, which the caller frees. NULL if memory ran out. */
static const char **with_name(const char *const *names, uint32_t count, const char *name)
{
    const char **copy = calloc(count + 1, sizeof *copy);

    for (uint32_t i = 0; copy && i <= count; i++)
        copy[i] = i < count ? names[i] : name;
    return copy;
}

static void finish_device(struct device *device)
{
    queues_collect(device);
    queues_calibrate(device);
}

/* Registered after the driver is loaded, so that it runs before the driver's destructors. */
static void finish_at_exit(void)
{
    devices_visit_at_exit(finish_device);
}

static VkResult create_next_instance(struct instance *instance, const VkInstanceCreateInfo *info,
                                     const VkAllocationCallbacks *allocator,
                                     VkInstance *out_instance)
{
    const char *extension = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
    VkLayerInstanceCreateInfo *chain = find_loader_info(
        info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    VkInstanceCreateInfo extended = *info;
    const char **names = NULL;

    instance->get_proc_addr = chain->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    chain->u.pLayerInfo = chain->u.pLayerInfo->pNext;
    instance->has_properties2 =
        has_name(info->ppEnabledExtensionNames, info->enabledExtensionCount, extension) ||
        (info->pApplicationInfo && info->pApplicationInfo->apiVersion >= VK_API_VERSION_1_1);
    /* The loader implements this one itself for a driver that lacks it. */
    if (!instance->has_properties2 && layer_settings.is_started)
        names = with_name(info->ppEnabledExtensionNames, info->enabledExtensionCount, extension);
    if (names) {
        extended.ppEnabledExtensionNames = names;
        extended.enabledExtensionCount++;
        instance->has_properties2 = true;
    }
    VkResult result = ((PFN_vkCreateInstance)instance->get_proc_addr(NULL, "vkCreateInstance"))(
        &extended, allocator, out_instance);
    free(names);
    return result;
}

static VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                           const VkAllocationCallbacks *allocator,
                                           VkInstance *out_instance)
{
    struct instance *instance = calloc(1, sizeof *instance);
    VkResult result = instance ? create_next_instance(instance, info, allocator, out_instance)
                               : VK_ERROR_OUT_OF_HOST_MEMORY;

    if (result == VK_SUCCESS) {
        instance->handle = *out_instance;
        instance_load(instance);
        if (handle_map_put(&instances_by_key, dispatch_key(instance->handle), instance)) {
            layer_has_seen_instance = true;
            atexit(finish_at_exit);
            return VK_SUCCESS;
        }
        instance->next.DestroyInstance(instance->handle, allocator);
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    free(instance);
    return result;
}

static void VKAPI_CALL destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    struct instance *instance = handle_map_remove(&instances_by_key, dispatch_key(handle));

    instance->next.DestroyInstance(handle, allocator);
    free(instance);
}

static klap_name find_untimed_cause(const VkQueueFamilyProperties *family,
                                    const VkDeviceCreateInfo *info, double period_ns)
{
    const VkDeviceGroupDeviceCreateInfo *group =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);

    if (family->timestampValidBits == 0 || family->timestampValidBits > 64 || !(period_ns > 0))
        return NAME("its queue has no timestamps");
    if (!(family->queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
        return NAME("a transfer-only queue can neither reset nor copy timestamps");
    if (group && group->physicalDeviceCount > 1)
        return NAME("the members of a device group have separate clocks");
    return 0;
}

static struct device *allocate_device(const struct instance *instance, VkPhysicalDevice handle,
                                      const struct physical_device *physical,
                                      const VkDeviceCreateInfo *info)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = 0;

    instance->next.GetPhysicalDeviceQueueFamilyProperties(handle, &count, NULL);
    count = count < MAX_FAMILIES ? count : MAX_FAMILIES;
    instance->next.GetPhysicalDeviceQueueFamilyProperties(handle, &count, families);
    struct device *device = calloc(1, sizeof *device + count * sizeof(struct family));
    if (!device)
        return NULL;
    pthread_mutex_init(&device->lock, NULL);
    device->is_profiled = layer_settings.is_started;
    device->serializes = layer_settings.serializes;
    device->times_submits_only = layer_settings.times_submits_only;
    device->tracks_descriptors = layer_settings.wants_shapes;
    device->period_ns = physical->properties.limits.timestampPeriod;
    device->memory = physical->memory;
    device->family_count = count;
    for (uint32_t i = 0; i < count; i++) {
        device->families[i].valid_bits = families[i].timestampValidBits;
        device->families[i].untimed_cause =
            find_untimed_cause(&families[i], info, device->period_ns);
    }
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        const VkDeviceQueueCreateInfo *queues = &info->pQueueCreateInfos[i];

        if (queues->queueFamilyIndex < count)
            device->families[queues->queueFamilyIndex].queue_count += queues->queueCount;
    }
    return device;
}

/* Creates the device with `extension`, which may be NULL, enabled as well. */
static VkResult create_next_device(const struct instance *instance, VkPhysicalDevice physical,
                                   const VkDeviceCreateInfo *info, const char *extension,
                                   const VkAllocationCallbacks *allocator, struct device *device)
{
    const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
    VkLayerDeviceCreateInfo *chain = find_loader_info(info->pNext, type, VK_LAYER_LINK_INFO);
    VkLayerDeviceCreateInfo *callback =
        find_loader_info(info->pNext, type, VK_LOADER_DATA_CALLBACK);
    const VkLayerDeviceLink *link = chain->u.pLayerInfo;
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
    VkDeviceCreateInfo extended = *info;
    const char **names = NULL;

    device->next_get_proc_addr = link->pfnNextGetDeviceProcAddr;
    device->set_loader_data = callback->u.pfnSetDeviceLoaderData;
    chain->u.pLayerInfo = link->pNext;
    if (extension &&
        !has_name(info->ppEnabledExtensionNames, info->enabledExtensionCount, extension))
        names = with_name(info->ppEnabledExtensionNames, info->enabledExtensionCount, extension);
    if (names) {
        extended.ppEnabledExtensionNames = names;
        extended.enabledExtensionCount++;
        device->hidden_function = calibration_function(extension);
    }
    VkResult result = create(physical, &extended, allocator, &device->handle);
    free(names);
    return result;
}

/* The device need not know the functions of an instance extension. */
static void load_device_functions(const struct instance *instance, struct device *device)
{
#define LOAD_FROM_INSTANCE(name)                                                                   \
    if (!device->next.name)                                                                        \
    device->next.name = instance->next.name

    device_functions_load(device->next_get_proc_addr, device->handle, &device->next);
    LOAD_FROM_INSTANCE(SetDebugUtilsObjectNameEXT);
    LOAD_FROM_INSTANCE(CmdBeginDebugUtilsLabelEXT);
    LOAD_FROM_INSTANCE(CmdEndDebugUtilsLabelEXT);
    LOAD_FROM_INSTANCE(QueueBeginDebugUtilsLabelEXT);
    LOAD_FROM_INSTANCE(QueueEndDebugUtilsLabelEXT);
}

static void notice_untraced_work(const VkDeviceCreateInfo *info)
{
    static const char *const extensions[] = {
        "VK_KHR_acceleration_structure",
        "VK_KHR_video_queue",
        "VK_NV_ray_tracing",
        "VK_NV_device_generated_commands",
        "VK_EXT_device_generated_commands",
    };

    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
        if (has_name(info->ppEnabledExtensionNames, info->enabledExtensionCount, extensions[i]))
            klap_notice_report("The program enables Vulkan's ray tracing, video or generated "
                               "commands. They get no tasks; vulkan_timing = submits includes "
                               "their time.");
    }
}

static VkResult VKAPI_CALL create_device(VkPhysicalDevice handle, const VkDeviceCreateInfo *info,
                                         const VkAllocationCallbacks *allocator,
                                         VkDevice *out_device)
{
    const struct instance *instance = instance_of(handle);
    struct physical_device physical;

    physical_device_describe(instance, handle, &physical);
    struct device *device = allocate_device(instance, handle, &physical, info);
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    const char *extension = device->is_profiled ? physical.calibration_extension : NULL;
    /* The loader passes its own state down in the result. */
    device->handle = *out_device;
    VkResult result = create_next_device(instance, handle, info, extension, allocator, device);
    if (result != VK_SUCCESS) {
        free(device);
        return result;
    }
    load_device_functions(instance, device);
    if (extension && device->period_ns > 0)
        device->read_clock = (PFN_vkGetCalibratedTimestampsEXT)device->next_get_proc_addr(
            device->handle, calibration_function(extension));
    if (device->is_profiled) {
        device->id = physical_device_register(&physical);
        memory_name_types(device);
        notice_untraced_work(info);
    }
    if (!device_add(device)) {
        device->next.DestroyDevice(device->handle, allocator);
        free(device);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    layer_missed_device_count += !device->is_profiled;
    *out_device = device->handle;
    return VK_SUCCESS;
}

static void VKAPI_CALL destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    device_remove(device);
    if (device->is_profiled) {
        finish_device(device);
        command_pools_release(device);
        queues_destroy(device);
        query_blocks_destroy(device);
        descriptors_release(device);
        pipelines_release(device);
        memory_release(device);
    } else if (!device->id) {
        layer_missed_device_count--;
    }
    device->next.DestroyDevice(handle, allocator);
    for (size_t i = 0; i < OBJECT_KIND_COUNT; i++)
        handle_map_destroy(&device->objects[i]);
    free(device);
}

static PFN_vkVoidFunction find_hook(const struct hook *const *tables, const char *name)
{
    for (; *tables; tables++) {
        for (const struct hook *hook = *tables; hook->name; hook++) {
            if (strcmp(hook->name, name) == 0)
                return hook->function;
        }
    }
    return NULL;
}

static PFN_vkVoidFunction VKAPI_CALL get_device_proc_addr(VkDevice handle, const char *name)
{
    static const struct hook lifetime_hooks[] = {
        HOOK(GetDeviceProcAddr, get_device_proc_addr),
        HOOK(DestroyDevice, destroy_device),
        {0},
    };
    static const struct hook *const when_idle[] = {lifetime_hooks, NULL};
    static const struct hook *const when_profiling[] = {
        lifetime_hooks,   command_buffer_hooks,
        descriptor_hooks, label_hooks,
        memory_hooks,     object_name_hooks,
        pipeline_hooks,   pipeline_command_hooks,
        queue_hooks,      secondary_hooks,
        submit_hooks,     transfer_hooks,
        wait_hooks,       NULL,
    };
    const struct device *device = device_of(handle);
    PFN_vkVoidFunction next = device->next_get_proc_addr(handle, name);

    /* What the program did not enable must not resolve. */
    if (!next || (device->hidden_function && strcmp(name, device->hidden_function) == 0))
        return NULL;
    PFN_vkVoidFunction hook = find_hook(device->is_profiled ? when_profiling : when_idle, name);
    return hook ? hook : next;
}

static PFN_vkVoidFunction VKAPI_CALL get_instance_proc_addr(VkInstance handle, const char *name)
{
    static const struct hook lifetime_hooks[] = {
        HOOK(GetInstanceProcAddr, get_instance_proc_addr),
        HOOK(GetDeviceProcAddr, get_device_proc_addr),
        HOOK(CreateInstance, create_instance),
        HOOK(DestroyInstance, destroy_instance),
        HOOK(CreateDevice, create_device),
        {0},
    };
    static const struct hook *const always[] = {lifetime_hooks, NULL};
    static const struct hook *const if_enabled[] = {label_hooks, object_name_hooks, NULL};
    PFN_vkVoidFunction hook = find_hook(always, name);

    if (hook || !handle)
        return hook;
    const struct instance *instance = instance_of(handle);
    PFN_vkVoidFunction next = instance ? instance->get_proc_addr(handle, name) : NULL;
    hook = next ? find_hook(if_enabled, name) : NULL;
    return hook ? hook : next;
}

KLAP_API VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    if (pVersionStruct->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = get_instance_proc_addr;
    pVersionStruct->pfnGetDeviceProcAddr = get_device_proc_addr;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
