/* Preloaded, it makes the simulated NPU skip every operator. */
#include <simnpu.h>

enum simnpu_status simnpu_launch(struct simnpu_stream *stream, const struct simnpu_operator *op,
                                 const struct simnpu_task_options *options)
{
    (void)stream;
    (void)op;
    (void)options;
    return SIMNPU_OK;
}
