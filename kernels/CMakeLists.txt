target_sources(infer_objects PRIVATE
  copy.cc
  run_once.cc
  weight_forms.cc
)
add_subdirectory(reference)
add_subdirectory(native)
