/* Changes one field of a protobuf message. Changing bytes mostly gives what no longer parses. */
#ifndef KERNLAP_TESTS_FUZZ_MUTATE_H
#define KERNLAP_TESTS_FUZZ_MUTATE_H

#include <protobuf-c/protobuf-c.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Works in place, and returns the new size. What does not parse has its bytes changed. */
size_t mutate_message(const ProtobufCMessageDescriptor *type, uint8_t *data, size_t size,
                      size_t max_size, unsigned seed);

#endif
