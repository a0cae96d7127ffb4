# The Python scripts in this folder drive the library through this program.
add_executable(conformance_driver driver.cc)
infer_set_test_options(conformance_driver)
target_link_libraries(conformance_driver PRIVATE infer)
