# oneDNN and XNNPACK are loaded when first used, so a build needs their headers and their files'
# names, and links neither. Their own CMake packages are not used: oneDNN's stops configuration where
# the OpenCL headers are missing.
include(CheckCXXSourceCompiles)
include(CMakePushCheckState)

option(INFER_WITH_ONEDNN "Build the oneDNN back end, if the library is found" ON)
option(INFER_WITH_XNNPACK "Build the XNNPACK back end, if the library is found" ON)

# infer_find_vendor(<name> <header> <library> <api>...) sets, if the library can be used:
#   INFER_<NAME>_API   The first <api> whose expression, in the variable probe_<api>, compiles.
#   INFER_<NAME>_FILE  What to load: see infer_name_to_load.
function(infer_find_vendor name header library)
  string(TOUPPER ${name} id)
  if(NOT INFER_WITH_${id})
    message(STATUS "${name}: INFER_WITH_${id} is off; building without that back end")
    return()
  endif()
  find_path(INFER_${id}_INCLUDE_DIR ${header})
  find_library(INFER_${id}_LIBRARY ${library})
  set(path ${INFER_${id}_LIBRARY})
  infer_name_to_load(${path} file)
  if(NOT INFER_${id}_INCLUDE_DIR OR NOT file)
    message(STATUS "${name}: no shared library with headers found; building without that back end")
    return()
  endif()

  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_INCLUDES ${INFER_${id}_INCLUDE_DIR})
  set(CMAKE_REQUIRED_QUIET ON)
  foreach(api IN LISTS ARGN)
    check_cxx_source_compiles(
      "#include <${header}>\nstatic_assert(${probe_${api}}, \"\");\nint main() {}" INFER_${id}_IS_${api})
    if(INFER_${id}_IS_${api})
      set(found ${api})
      break()
    endif()
  endforeach()
  cmake_pop_check_state()
  if(NOT found)
    message(STATUS "${name}: ${path} has an unknown API; building without that back end")
    return()
  endif()
  message(STATUS "${name}: ${file}, API ${found}")
  set(INFER_${id}_API ${found} PARENT_SCOPE)
  set(INFER_${id}_FILE ${file} PARENT_SCOPE)
endfunction()

# Only an OpenMP build can be held to the calling thread.
set(probe_2 "DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP && DNNL_VERSION_MAJOR == 2 && DNNL_VERSION_MINOR >= 6")
set(probe_3 "DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP && DNNL_VERSION_MAJOR == 3")
infer_find_vendor(oneDNN oneapi/dnnl/dnnl.h dnnl 2 3)

# XNNPACK has no version number, so these are calls that changed on either side of each API.
set(window "0, 0, 0, 0, 1, 1, 1, 1")
set(convolution "xnn_create_convolution2d_nhwc_f32(${window}, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0")
set(probe_2022 "sizeof(${convolution}, nullptr)) && sizeof(xnn_setup_elu_nc_f32(0, 1, 0, 0, 0))")
set(probe_2024 "sizeof(${convolution}, xnn_code_cache_t(), nullptr, nullptr)) \
&& sizeof(xnn_create_unary_elementwise_nc(xnn_unary_elu, {}, {}, 0, 0, 0, 0, nullptr)) \
&& sizeof(xnn_reshape_convolution2d_nhwc_f32(0, 1, 1, 1, 0, 0, 0, 0, nullptr)) \
&& sizeof(xnn_reshape_average_pooling2d_nhwc_f32(0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, nullptr))")
infer_find_vendor(XNNPACK xnnpack.h XNNPACK 2022 2024)
