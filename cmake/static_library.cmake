# infer::static: libinfer.a beside the shared library, for plug-ins. It has the C API, and needs only
# the C library. Whoever links it exports none of it.
if(NOT BUILD_SHARED_LIBS OR INFER_SANITIZE OR INFER_FUZZ OR NOT INFER_INSTALL OR CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  return()
endif()
set(archives "")
set(names absl_status absl_statusor absl_str_format_internal absl_strings absl_strings_internal
    absl_int128 absl_raw_logging_internal absl_spinlock_wait absl_strerror absl_throw_delegate absl_base)
if(INFER_WITH_TENSORFLOW)
  list(APPEND names snappy z)
endif()
foreach(name IN LISTS names)
  find_library(INFER_ARCHIVE_${name} lib${name}.a)
  mark_as_advanced(INFER_ARCHIVE_${name})
  if(NOT INFER_ARCHIVE_${name})
    message(STATUS "lib${name}.a was not found; building without the static library")
    return()
  endif()
  list(APPEND archives ${INFER_ARCHIVE_${name}})
endforeach()
# Later releases of Abseil have these too.
foreach(name absl_string_view absl_leak_check)
  find_library(INFER_ARCHIVE_${name} lib${name}.a)
  mark_as_advanced(INFER_ARCHIVE_${name})
  if(INFER_ARCHIVE_${name})
    list(APPEND archives ${INFER_ARCHIVE_${name}})
  endif()
endforeach()

# The C API again, with hidden symbols.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/c_api/*.cc)
# Debian's archive of RE2 reaches a thread-local variable in a way that only an executable can.
if(INFER_RE2_LIBRARY)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/src/ops/text/no_regex.cc)
endif()
add_library(infer_hidden_c_api OBJECT ${sources})
infer_set_compile_options(infer_hidden_c_api)
set_target_properties(infer_hidden_c_api PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON)
target_compile_definitions(infer_hidden_c_api PRIVATE INFER_HIDDEN_API INFER_API= INFER_VERSION="${PROJECT_VERSION}")
target_link_libraries(infer_hidden_c_api PRIVATE infer_layer_base)

get_property(layers GLOBAL PROPERTY INFER_LAYERS)
list(TRANSFORM layers REPLACE infer_layer_c_api infer_hidden_c_api)
list(TRANSFORM layers REPLACE ".+" "$<FILTER:$<TARGET_OBJECTS:\\0>,EXCLUDE,([.][gp]ch|/regex[.]cc[.]o)$>" OUTPUT_VARIABLE objects)
set(INFER_STATIC_LIBRARY ${PROJECT_BINARY_DIR}/static/libinfer.a)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/static)
add_custom_command(OUTPUT ${INFER_STATIC_LIBRARY}
  COMMAND ${PROJECT_SOURCE_DIR}/cmake/seal-archive ${INFER_STATIC_LIBRARY} ${CMAKE_CXX_COMPILER} ${objects} ${archives}
  DEPENDS ${PROJECT_SOURCE_DIR}/cmake/seal-archive ${layers} ${objects} COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(infer_static_archive ALL DEPENDS ${INFER_STATIC_LIBRARY})

add_library(infer_static INTERFACE)
add_library(infer::static ALIAS infer_static)
set_target_properties(infer_static PROPERTIES EXPORT_NAME static)
add_dependencies(infer_static infer_static_archive)
include(GNUInstallDirs)
target_include_directories(infer_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(infer_static INTERFACE $<BUILD_INTERFACE:${INFER_STATIC_LIBRARY}>
  $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/libinfer.a> m)
