pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

kernlap_sources(sources)
add_library(kernlap_analysis STATIC ${sources})
target_link_libraries(kernlap_analysis PUBLIC kernlap_core PkgConfig::JANSSON)
