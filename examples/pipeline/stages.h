/* The work of each stage: finding the bright quadrant of an image. Nothing here knows of kernlap.
 */
#ifndef KERNLAP_EXAMPLES_PIPELINE_STAGES_H
#define KERNLAP_EXAMPLES_PIPELINE_STAGES_H

#include <stdint.h>

enum { IMAGE_SIDE = 64, SMALL_SIDE = IMAGE_SIDE / 2, QUADRANTS = 4 };

struct frame {
    int64_t number;
    float image[IMAGE_SIDE * IMAGE_SIDE];
    float small_image[SMALL_SIDE * SMALL_SIDE];
    float scores[QUADRANTS];
};

/* `close` and `open` may be NULL. `extra_ns` makes a stage slower, where it has such an option. */
struct stage {
    void (*open)(void);
    void (*process)(struct frame *frame, int64_t extra_ns);
    void (*close)(void);
};

extern const struct stage source_stage, preprocess_stage, inference_stage, sink_stage;

#endif
