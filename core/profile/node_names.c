#include "core/profile/node_names.h"

#include <kernlap/backend.h>
#include <stdlib.h>
#include <string.h>

struct named_node {
    char *name;
    size_t index;
};

static int compare_nodes(const void *left, const void *right)
{
    const struct named_node *a = left, *b = right;
    int order = strcmp(a->name, b->name);

    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void number_namesakes(struct named_node *sorted, size_t count, struct arena *arena)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && strcmp(sorted[end].name, sorted[first].name) == 0;)
            end++;
        for (size_t i = first; end - first > 1 && i < end; i++)
            sorted[i].name = arena_format(arena, "%s_%zu", sorted[i].name, i - first + 1);
    }
}

enum klap_status node_names_canonicalize(Mediapipe__CalculatorGraphConfig *config,
                                         struct arena *arena, struct klap_error *out_error)
{
    size_t count = config->n_node;
    struct named_node *nodes = arena_array(arena, count, sizeof *nodes);

    for (size_t i = 0; nodes && i < count; i++) {
        const Mediapipe__Node *node = config->node[i];

        nodes[i] =
            (struct named_node){node->name && *node->name ? node->name : node->calculator, i};
        if (!nodes[i].name || !*nodes[i].name)
            return klap_error_set(out_error, KLAP_INVALID,
                                  "node %zu has neither a name nor a calculator; give it one", i);
    }
    if (nodes) {
        qsort(nodes, count, sizeof *nodes, compare_nodes);
        number_namesakes(nodes, count, arena);
    }
    if (!nodes || arena->is_out_of_memory)
        return klap_error_set(out_error, KLAP_NO_MEMORY, "out of memory while naming nodes");
    qsort(nodes, count, sizeof *nodes, compare_nodes);
    for (size_t i = 1; i < count; i++)
        if (strcmp(nodes[i - 1].name, nodes[i].name) == 0)
            return klap_error_set(out_error, KLAP_INVALID,
                                  "duplicate node: nodes %zu and %zu would both be called \"%s\"; "
                                  "rename one",
                                  nodes[i - 1].index, nodes[i].index, nodes[i].name);
    for (size_t i = 0; i < count; i++)
        config->node[nodes[i].index]->name = nodes[i].name;
    return KLAP_OK;
}
