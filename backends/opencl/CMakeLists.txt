find_path(OPENCL_LAYER_INCLUDE_DIR CL/cl_layer.h)
if(NOT OPENCL_LAYER_INCLUDE_DIR)
  message(STATUS "kernlap: leaving out the opencl backend, since CL/cl_layer.h is missing "
                 "(opencl-c-headers)")
  return()
endif()

# A layer reaches the driver through the table that the loader hands it, so it links no libOpenCL.
kernlap_sources(sources)
kernlap_add_backend(opencl ${sources})
target_include_directories(kernlap_backend_opencl SYSTEM PRIVATE ${OPENCL_LAYER_INCLUDE_DIR})
target_link_libraries(kernlap_backend_opencl PRIVATE kernlap_backend_common)
