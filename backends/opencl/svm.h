/* Memory that is known by its address: shared virtual memory, and Intel's unified memory. */
#ifndef KERNLAP_BACKENDS_OPENCL_SVM_H
#define KERNLAP_BACKENDS_OPENCL_SVM_H

#include "backends/opencl/driver.h"

struct svm_allocation {
    void *pointer; /* NULL if the allocation failed. */
    size_t bytes;
    cl_context context;
    cl_device_id device; /* NULL: the context's. */
    const char *kind;
    bool is_on_host;
};

/* Returns the allocation's pointer. */
void *svm_track(const struct svm_allocation *allocation);

/* Call it before the driver frees `pointer`, which another thread may then be given. */
void svm_untrack(const void *pointer);

/* The size of the allocation that `pointer` lies in, or 0. */
size_t svm_allocation_bytes(const void *pointer);

enum klap_direction svm_copy_direction(const void *from, const void *to);

void svm_reset_after_fork(void);
void svm_install(cl_icd_dispatch *table);

#endif
