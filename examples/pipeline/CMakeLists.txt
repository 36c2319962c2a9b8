add_executable(kernlap-pipeline channel.c main.c stages.c)
target_link_libraries(kernlap-pipeline PRIVATE kernlap_demo_devices simnpu kernlap)
kernlap_add_to_product(kernlap-pipeline)
install(TARGETS kernlap-pipeline RUNTIME DESTINATION bin)
