target_sources(infer_objects PRIVATE
  copy.cc
  range_kernel.cc
  resize_taps.cc
  run_once.cc
  strided_view.cc
  transposition.cc
  weight_forms.cc
)
add_subdirectory(reference)
add_subdirectory(native)
add_subdirectory(vendor)
if(INFER_ONEDNN_API)
  add_subdirectory(onednn)
endif()
if(INFER_XNNPACK_API)
  add_subdirectory(xnnpack)
endif()
