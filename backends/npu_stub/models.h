/* Reports the simulated NPU's models and operators through <kernlap/runtime.h>. */
#ifndef KERNLAP_BACKENDS_NPU_STUB_MODELS_H
#define KERNLAP_BACKENDS_NPU_STUB_MODELS_H

#include <kernlap/runtime.h>
#include <simnpu_profiler.h>

klap_operator register_operator(klap_name model, const char *name,
                                const struct simnpu_operator *op);
void register_model(const struct simnpu_model_info *info, klap_device device, klap_pool pool);

/* Those of struct simnpu_profiler. */
int on_phase_begin(enum simnpu_phase phase, const struct simnpu_place *place);
void on_phase_end(int open_count);
void on_pass_ended(const struct simnpu_place *place, int64_t start_ns, int64_t end_ns);

#endif
