pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

kernlap_sources(sources)
add_library(kernlap_analysis STATIC ${sources})
# stdc++ has the demangler.
target_link_libraries(kernlap_analysis PUBLIC kernlap_core PkgConfig::JANSSON PkgConfig::LIBDW
                      PkgConfig::SQLITE stdc++)
