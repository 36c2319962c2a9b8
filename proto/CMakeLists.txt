pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  set(outputs ${generated}/proto/${name}.pb-c.c ${generated}/proto/${name}.pb-c.h)
  add_custom_command(OUTPUT ${outputs} DEPENDS ${schemas} VERBATIM
    COMMAND ${PROTOC_C} -I ${PROJECT_SOURCE_DIR} --c_out=${generated} ${schema})
  list(APPEND sources ${outputs})
endforeach()

add_library(kernlap_proto STATIC ${sources})
target_link_libraries(kernlap_proto PUBLIC PkgConfig::PROTOBUF_C)
