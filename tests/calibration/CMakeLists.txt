add_library(calibration_trial STATIC trial.c virtual_clock.c)
target_link_libraries(calibration_trial PUBLIC kernlap_core kernlap_unit)

kernlap_add_tests(calibration_trial)
