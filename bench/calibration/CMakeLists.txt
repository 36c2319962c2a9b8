foreach(name calibration_error calibration_speed)
  add_executable(${name} ${name}.c ${PROJECT_SOURCE_DIR}/tests/calibration/virtual_clock.c)
  target_link_libraries(${name} PRIVATE kernlap_calibration)
endforeach()
