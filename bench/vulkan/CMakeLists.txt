if(NOT TARGET kernlap_vulkan_harness)
  return()
endif()

add_library(kernlap_vulkan_bench STATIC dispatch_loop.c)
target_link_libraries(kernlap_vulkan_bench PUBLIC kernlap_vulkan_harness kernlap_bench)

foreach(name IN ITEMS memory overhead work_ratio)
  add_executable(vulkan_${name} ${name}.c)
  target_link_libraries(vulkan_${name} PRIVATE kernlap_vulkan_bench)
  add_dependencies(vulkan_${name} kernlap_cli kernlap_backend_vulkan)
endforeach()
