find_path(VULKAN_INCLUDE_DIR vulkan/vk_layer.h)
if(NOT VULKAN_INCLUDE_DIR)
  message(STATUS "kernlap: leaving out the Vulkan backend, since its headers are missing (libvulkan-dev)")
  return()
endif()

kernlap_sources(sources)
kernlap_add_backend(vulkan ${sources})
target_include_directories(kernlap_backend_vulkan SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
target_compile_definitions(kernlap_backend_vulkan PRIVATE VK_NO_PROTOTYPES)
target_link_libraries(kernlap_backend_vulkan PRIVATE kernlap_backend_common)

# The loader reads every manifest in a folder, so ours has a folder to itself.
configure_file(kernlap.json ${PROJECT_BINARY_DIR}/lib/kernlap/vulkan_layer/kernlap.json COPYONLY)
install(FILES kernlap.json DESTINATION lib/kernlap/vulkan_layer)
