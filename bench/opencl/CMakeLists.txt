find_package(OpenCL QUIET)
if(NOT TARGET kernlap_backend_opencl OR NOT OpenCL_FOUND)
  return()
endif()

add_executable(opencl_launch launch.c)
target_link_libraries(opencl_launch PRIVATE kernlap_bench OpenCL::OpenCL)
target_compile_definitions(opencl_launch PRIVATE KERNLAP_PROGRAM="$<TARGET_FILE:kernlap_cli>")
