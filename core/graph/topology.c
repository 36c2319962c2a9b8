#include "core/graph/topology.h"

#include <kernlap/backend.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sized.h"
#include "core/profile/node_names.h"

static enum klap_status out_of_memory(struct klap_error *out_error)
{
    return klap_error_set(out_error, KLAP_NO_MEMORY, "out of memory while describing a graph");
}

static const char *label_of(const Mediapipe__Node *node)
{
    if (node->name && *node->name)
        return node->name;
    return node->calculator ? node->calculator : "";
}

/* Reads "TAG", "TAG:index" or ":index", which ends at `end`. */
static bool parse_tag_index(const char *text, const char *end, struct node_input *out_input)
{
    const char *colon = memchr(text, ':', (size_t)(end - text));

    out_input->tag = text;
    out_input->tag_length = (size_t)((colon ? colon : end) - text);
    out_input->index = colon ? strtol(colon + 1, NULL, 10) : 0;
    return !colon || (colon + 1 < end && colon + 1 + strspn(colon + 1, "0123456789") == end);
}

/* Untagged streams are numbered by `untagged_count`. */
static bool parse_stream(char *text, long *untagged_count, struct node_input *out_input)
{
    char *colon = strrchr(text, ':');

    *out_input = (struct node_input){.stream = colon ? colon + 1 : text, .tag = ""};
    if (!colon)
        out_input->index = (*untagged_count)++;
    return *out_input->stream && (!colon || parse_tag_index(text, colon, out_input));
}

static int compare_inputs(const void *left, const void *right)
{
    const struct node_input *a = left, *b = right;
    int order =
        memcmp(a->tag, b->tag, a->tag_length < b->tag_length ? a->tag_length : b->tag_length);

    if (!order)
        order = (a->tag_length > b->tag_length) - (a->tag_length < b->tag_length);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static enum klap_status bad_stream(const Mediapipe__Node *node, const char *stream,
                                   struct klap_error *out_error)
{
    return klap_error_set(out_error, KLAP_INVALID,
                          "node \"%s\": stream \"%s\" must be name, TAG:name or TAG:index:name",
                          label_of(node), stream);
}

static enum klap_status read_streams(struct graph_node *node, struct klap_error *out_error)
{
    const Mediapipe__Node *message = node->message;
    struct node_input output;
    long untagged_count = 0;

    for (size_t i = 0; i < node->input_count; i++) {
        if (!parse_stream(message->input_stream[i], &untagged_count, &node->inputs[i]))
            return bad_stream(message, message->input_stream[i], out_error);
        node->inputs[i].stream_name = klap_intern(node->inputs[i].stream);
    }
    for (size_t i = 0; i < message->n_output_stream; i++)
        if (!parse_stream(message->output_stream[i], &untagged_count, &output))
            return bad_stream(message, message->output_stream[i], out_error);
    qsort(node->inputs, node->input_count, sizeof *node->inputs, compare_inputs);
    for (const struct node_input *input = node->inputs + 1;
         input < node->inputs + node->input_count; input++)
        if (compare_inputs(input - 1, input) == 0)
            return klap_error_set(out_error, KLAP_INVALID,
                                  "node \"%s\": inputs \"%s\" and \"%s\" have the same tag and "
                                  "index; number them, as in TAG:1:name",
                                  label_of(message), input[-1].stream, input->stream);
    return KLAP_OK;
}

static enum klap_status mark_back_edges(struct graph_node *node, struct klap_error *out_error)
{
    for (size_t i = 0; i < node->message->n_input_stream_info; i++) {
        const Mediapipe__InputStreamInfo *info = node->message->input_stream_info[i];
        const char *text = info->tag_index ? info->tag_index : "";
        struct node_input wanted, *input = NULL;

        if (!info->back_edge)
            continue;
        if (parse_tag_index(text, text + strlen(text), &wanted))
            input =
                bsearch(&wanted, node->inputs, node->input_count, sizeof wanted, compare_inputs);
        if (!input)
            return klap_error_set(out_error, KLAP_INVALID,
                                  "node \"%s\": back edge \"%s\" matches no input; name one as "
                                  "TAG, TAG:index or :index",
                                  label_of(node->message), text);
        input->is_back_edge = true;
    }
    return KLAP_OK;
}

static enum klap_status add_message(struct topology *topology, Mediapipe__Node *message,
                                    struct klap_error *out_error)
{
    struct graph_node node = {
        .message = message,
        .inputs = arena_array(&topology->arena, message->n_input_stream, sizeof *node.inputs),
        .input_count = message->n_input_stream,
    };

    if (!*label_of(message))
        return klap_error_set(out_error, KLAP_INVALID,
                              "node %zu has neither a name nor a calculator; give it one",
                              topology->nodes.count);
    if (!node.inputs)
        return out_of_memory(out_error);
    enum klap_status status = read_streams(&node, out_error);
    if (status == KLAP_OK)
        status = mark_back_edges(&node, out_error);
    if (status != KLAP_OK)
        return status;
    if (!ARRAY_RESERVE(&topology->nodes, 1) ||
        !ARENA_APPEND(&topology->arena, topology->config, node, message))
        return out_of_memory(out_error);
    topology->nodes.items[topology->nodes.count++] = node;
    return KLAP_OK;
}

enum klap_status topology_load(struct topology *topology, const void *config, size_t config_bytes,
                               struct klap_error *out_error)
{
    enum klap_status status = KLAP_OK;

    if (config || !config_bytes)
        topology->config =
            arena_unpack(&topology->arena, &mediapipe__calculator_graph_config__descriptor, config,
                         config_bytes);
    if (topology->arena.is_out_of_memory)
        return out_of_memory(out_error);
    if (!topology->config)
        return klap_error_set(out_error, KLAP_INVALID,
                              "the graph's config is cut, or is no CalculatorGraphConfig in binary "
                              "form; serialize it with SerializeToString()");
    Mediapipe__Node **messages = topology->config->node;
    size_t count = topology->config->n_node;
    topology->config->n_node = 0;
    for (size_t i = 0; i < count && status == KLAP_OK; i++)
        status = add_message(topology, messages[i], out_error);
    return status;
}

static char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_format(arena, "%s", text) : NULL;
}

enum klap_status topology_add_node(struct topology *topology, const struct klap_graph_node *node,
                                   struct klap_error *out_error)
{
    struct arena *arena = &topology->arena;
    struct klap_graph_node given;

    if (!sized_copy(&given, sizeof given, node))
        return klap_error_set(
            out_error, KLAP_INVALID,
            "klap_graph_add_node: set node.size to sizeof(struct klap_graph_node)");
    if (topology->is_sealed)
        return klap_error_set(out_error, KLAP_WRONG_STATE,
                              "klap_graph_add_node: the graph has started; add every node first");
    Mediapipe__Node *message = arena_message(arena, &mediapipe__node__descriptor);
    if (!message)
        return out_of_memory(out_error);
    message->name = copy_text(arena, given.name);
    message->calculator = copy_text(arena, given.calculator);
    for (const char *const *stream = given.input_streams; stream && *stream; stream++)
        ARENA_APPEND(arena, message, input_stream, copy_text(arena, *stream));
    for (const char *const *stream = given.output_streams; stream && *stream; stream++)
        ARENA_APPEND(arena, message, output_stream, copy_text(arena, *stream));
    for (const char *const *edge = given.back_edges; edge && *edge; edge++) {
        Mediapipe__InputStreamInfo *info =
            arena_message(arena, &mediapipe__input_stream_info__descriptor);

        if (!ARENA_APPEND(arena, message, input_stream_info, info))
            break;
        info->tag_index = copy_text(arena, *edge);
        SET_FIELD(info, back_edge, true);
    }
    return arena->is_out_of_memory ? out_of_memory(out_error)
                                   : add_message(topology, message, out_error);
}

enum klap_status topology_seal(struct topology *topology, struct klap_error *out_error)
{
    if (topology->is_sealed)
        return KLAP_OK;
    enum klap_status status =
        node_names_canonicalize(topology->config, &topology->arena, out_error);
    for (size_t i = 0; status == KLAP_OK && i < topology->nodes.count; i++)
        topology->nodes.items[i].name = klap_intern(topology->nodes.items[i].message->name);
    topology->is_sealed = status == KLAP_OK;
    return status;
}

void topology_free(struct topology *topology)
{
    free(topology->nodes.items);
    arena_clear(&topology->arena);
}
