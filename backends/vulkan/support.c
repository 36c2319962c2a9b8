#include "backends/vulkan/support.h"

#include <stdlib.h>
#include <string.h>

bool list_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
    KEEP_ERRNO;
    void *items;

    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, 2 * needed, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = 2 * needed;
    return true;
}

const void *chain_find(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;

    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

void report_no_memory(const char *what, uint64_t count)
{
    klap_loss_report(what, "the Vulkan layer ran out of host memory", count);
}
