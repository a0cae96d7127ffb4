infer_add_layer(base)
infer_add_sources(base
  budget.cc
  buffer.cc
  crc32c.cc
  elements.cc
  errors.cc
  permutation.cc
  printable.cc
  replace_file.cc
  sizes.cc
  strings.cc
  tensor.cc
  whole_file.cc
)

# The library exports none of its helpers, so those that its programs need are compiled again. As
# an archive they stay out of a test that has the library's own.
add_library(infer_base_helpers STATIC EXCLUDE_FROM_ALL crc32c.cc elements.cc errors.cc printable.cc
            replace_file.cc sizes.cc whole_file.cc)
infer_set_compile_options(infer_base_helpers)
set_target_properties(infer_base_helpers PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(infer_base_helpers PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(infer_base_helpers PUBLIC ${INFER_PUBLIC_LIBRARIES} absl::strings absl::str_format)
