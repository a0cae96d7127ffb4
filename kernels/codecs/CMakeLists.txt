infer_add_sources(kernels
  bmp.cc
  images.cc
  jpeg.cc
  png.cc
  text_libraries.cc
  utf8.cc
  wav.cc
)
foreach(id JPEG PNG FARMHASH UNISTRING)
  if(INFER_${id}_FILE)
    target_include_directories(infer_layer_kernels SYSTEM PRIVATE ${INFER_${id}_INCLUDE_DIR})
    set_property(SOURCE bmp.cc images.cc jpeg.cc png.cc text_libraries.cc utf8.cc wav.cc
      TARGET_DIRECTORY infer_layer_kernels APPEND PROPERTY COMPILE_DEFINITIONS INFER_${id}_FILE="${INFER_${id}_FILE}")
  endif()
endforeach()
