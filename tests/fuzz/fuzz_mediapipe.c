/* The input is a profile as MediaPipe writes it. */
#include <limits.h>

#include "proto/mediapipe.pb-c.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/scratch.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_message(&mediapipe__graph_profile__descriptor, data, size, max_size, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/profile.binarypb", scratch_directory());
    scratch_write(path, data, size);
    scratch_analyse(path, size);
    return 0;
}
