# How other programs link libkernlap: its symbols, the CMake package and the pkg-config file.

set(version_script ${CMAKE_CURRENT_LIST_DIR}/libkernlap.map)
target_link_options(kernlap PRIVATE "LINKER:--version-script=${version_script}"
                    LINKER:--no-undefined-version)
set_property(TARGET kernlap APPEND PROPERTY LINK_DEPENDS ${version_script})

install(TARGETS kernlap EXPORT kernlap LIBRARY DESTINATION lib)
install(EXPORT kernlap NAMESPACE kernlap:: FILE kernlapConfig.cmake DESTINATION lib/cmake/kernlap)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/packaging/kernlapConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/packaging/kernlapConfigVersion.cmake
        DESTINATION lib/cmake/kernlap)

configure_file(${CMAKE_CURRENT_LIST_DIR}/kernlap.pc.in packaging/kernlap.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/kernlap.pc DESTINATION lib/pkgconfig)
