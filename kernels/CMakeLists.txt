target_sources(infer_objects PRIVATE
  run_once.cc
  weight_forms.cc
)
add_subdirectory(reference)
add_subdirectory(native)
