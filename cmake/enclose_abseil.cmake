# Abseil's Status brings 25 shared libraries with it, nearly all for the Cord of a payload. So the
# shared library takes Status from Abseil's archives and exports it, and a program that needs no more
# of Abseil loads none of them. Where that cannot be done, it links them as any program would.
if(NOT BUILD_SHARED_LIBS OR INFER_SANITIZE OR INFER_FUZZ OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()
get_target_property(is_imported absl::status IMPORTED)
if(NOT is_imported)
  return()
endif()
get_target_property(status_library absl::status LOCATION)
infer_name_to_load(${status_library} status_file)
cmake_path(GET status_library PARENT_PATH abseil_folder)
set(enclosure ${PROJECT_BINARY_DIR}/CMakeFiles/abseil.o)
set(script ${PROJECT_SOURCE_DIR}/cmake/enclose-abseil)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
execute_process(COMMAND ${script} ${enclosure} ${CMAKE_CXX_COMPILER} ${abseil_folder} "${status_file}"
                RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(STATUS "Abseil's archives are missing or unfit; linking its shared libraries")
  return()
endif()
target_sources(infer PRIVATE ${enclosure})
# For our own programs, which use its strings.
set(INFER_ABSEIL_ARCHIVES str_format_internal strings strings_internal int128 raw_logging_internal)
if(EXISTS ${abseil_folder}/libabsl_string_view.a)
  list(APPEND INFER_ABSEIL_ARCHIVES string_view)
endif()
list(TRANSFORM INFER_ABSEIL_ARCHIVES REPLACE ".+" "${abseil_folder}/libabsl_\\0.a")
