#include "models.h"

#include <stdlib.h>

/* ---- What a model is ---- */

klap_operator register_operator(klap_name model, const char *name, const struct simnpu_operator *op)
{
    static const uint32_t context_ids[SIMNPU_MAX_BLOCKS] = {0, 1, 2, 3, 4, 5, 6, 7};
    const struct simnpu_operator_traits traits = simnpu_operator_traits(op);

    return klap_operator_register(&(struct klap_operator_info){
        .size = sizeof(struct klap_operator_info),
        .model = model,
        .name = name,
        .type = traits.type_name,
        .core_type = op->core == SIMNPU_DSP_CORE ? "DSP_CORE" : "TENSOR_CORE",
        .block_count = traits.block_count,
        .flags = (const char *const[]){KLAP_FLAG_HF32},
        .flag_count = traits.is_hf32_eligible,
        .context_ids = context_ids,
        .context_id_count = traits.block_count,
    });
}

static void register_fusion(klap_name model, const struct simnpu_node *node)
{
    const struct simnpu_operator_traits traits = simnpu_operator_traits(&node->op);

    if (traits.part_count)
        klap_fusion_register(&(struct klap_fusion_info){
            .size = sizeof(struct klap_fusion_info),
            .model = model,
            .name = node->name,
            .originals = traits.parts,
            .original_count = traits.part_count,
            .input_bytes = traits.input_bytes,
            .output_bytes = traits.output_bytes,
            .weight_bytes = traits.weight_bytes,
        });
}

static void register_plan(const struct simnpu_model_info *info, struct klap_plan_info plan)
{
    struct klap_planned_block *blocks = calloc(2 * info->node_count + 1, sizeof(*blocks));
    size_t count = 0;

    if (!blocks) {
        klap_loss_report("memory plans", "out of memory", 1);
        return;
    }
    for (uint32_t i = 0; i < info->node_count; i++) {
        const struct simnpu_node *node = &info->nodes[i];
        const struct simnpu_operator_traits traits = simnpu_operator_traits(&node->op);
        const uint32_t last_reader = i + 1 < info->node_count ? i + 1 : KLAP_UNTIL_GRAPH_END;

        if (i == 0)
            blocks[count++] = (struct klap_planned_block){"input", NULL, traits.input_bytes, 0, 0};
        if (traits.weight_bytes)
            blocks[count++] = (struct klap_planned_block){
                node->name, node->parent, traits.weight_bytes, 0, KLAP_UNTIL_GRAPH_END};
        blocks[count++] = (struct klap_planned_block){node->name, node->parent, traits.output_bytes,
                                                      i, last_reader};
    }
    plan.blocks = blocks;
    plan.block_count = count;
    klap_plan_register(&plan);
    free(blocks);
}

void register_model(const struct simnpu_model_info *info, klap_device device, klap_pool pool)
{
    const klap_name model = klap_intern(info->name);
    const klap_queue queue = info->stream_tag;

    klap_graph_register(&(struct klap_graph_info){sizeof(struct klap_graph_info), model, device,
                                                  info->id, info->graph_id});
    klap_stream_register(&(struct klap_stream_info){sizeof(struct klap_stream_info), model,
                                                    .queues = &queue, .queue_count = queue != 0});
    for (size_t i = 0; i < info->node_count; i++) {
        register_operator(model, info->nodes[i].name, &info->nodes[i].op);
        register_fusion(model, &info->nodes[i]);
    }
    register_plan(info, (struct klap_plan_info){sizeof(struct klap_plan_info), model, device, pool,
                                                .graph_id = info->graph_id});
}

/* ---- What the host does for it ---- */

/* The runtime knows the model, and often the node. The program's own step number is kept. */
static struct klap_context context_at(const struct simnpu_place *place)
{
    struct klap_context context;

    klap_context_capture(&context);
    context.model = klap_intern(place->model);
    if (place->node)
        context.node = klap_intern(place->node);
    if (context.step == KLAP_NONE && place->pass >= 0)
        context.step = place->pass;
    return context;
}

int on_phase_begin(enum simnpu_phase phase, const struct simnpu_place *place)
{
    static const enum klap_standard_api calls[] = {
        [SIMNPU_PHASE_LOAD] = KLAP_CALL_MODEL_LOAD,
        [SIMNPU_PHASE_INPUT_COPY] = KLAP_CALL_INPUT_COPY,
        [SIMNPU_PHASE_INFER_SHAPE] = KLAP_CALL_INFER_SHAPE,
        [SIMNPU_PHASE_TILING] = KLAP_CALL_TILING,
        [SIMNPU_PHASE_LAUNCH] = KLAP_CALL_KERNEL_LAUNCH,
        [SIMNPU_PHASE_OUTPUT_COPY] = KLAP_CALL_OUTPUT_COPY,
        [SIMNPU_PHASE_STREAM_SYNC] = KLAP_CALL_STREAM_SYNC,
    };
    const struct klap_context context = context_at(place);

    klap_context_adopt(&context);
    return 1 + klap_api_begin(klap_api_register_standard(calls[phase]));
}

void on_phase_end(int open_count)
{
    while (open_count--)
        klap_end();
}

void on_pass_ended(const struct simnpu_place *place, int64_t start_ns, int64_t end_ns)
{
    struct klap_context context = context_at(place);

    context.node = 0;
    klap_api_report(klap_api_register_standard(KLAP_CALL_MODEL_EXECUTE), start_ns, end_ns,
                    &context);
}
