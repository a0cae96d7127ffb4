cmake_minimum_required(VERSION 3.25)
project(infer VERSION 0.1.0 DESCRIPTION "An embeddable inference runtime for CPUs" LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  option(BUILD_SHARED_LIBS "Build libinfer as a shared library" ON)
  option(BUILD_TESTING "Build the tests" ON)
endif()
option(INFER_BUILD_CLI "Build the infer command" ${PROJECT_IS_TOP_LEVEL})
option(INFER_BUILD_SERVER "Build infer-server, where its packages are present" ${PROJECT_IS_TOP_LEVEL})
option(INFER_INSTALL "Add libinfer's install rules" ${PROJECT_IS_TOP_LEVEL})
option(INFER_WITH_TENSORFLOW "Read SavedModel, GraphDef, Keras and TensorFlow.js files" ON)
option(INFER_BUILD_PYTHON "Build the Python module; pip turns this on" OFF)
option(INFER_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/compile_options.cmake)
include(cmake/sanitizers.cmake)
include(cmake/dependencies.cmake)
include(cmake/abseil_identity.cmake)
include(cmake/vendor_libraries.cmake)
include(cmake/layers.cmake)

add_subdirectory(src)
add_subdirectory(kernels)

infer_combine_layers(infer)
# An archive that hides nothing, for the tests and the bindings. Each links only what it uses.
infer_combine_layers(infer_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(infer_internal INTERFACE infer_layer_runtime)

add_library(infer::infer ALIAS infer)
target_compile_features(infer PUBLIC cxx_std_20)
target_include_directories(infer PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_link_libraries(infer PUBLIC ${INFER_PUBLIC_LIBRARIES} PRIVATE ${INFER_PRIVATE_LIBRARIES})
set_target_properties(infer PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(infer PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                    LINKER:--as-needed LINKER:--gc-sections)

# infer::c is the same library for callers of <infer/c_api.h>. If it is shared, they get none of
# its Abseil.
add_library(infer_c INTERFACE)
add_library(infer::c ALIAS infer_c)
set_target_properties(infer_c PROPERTIES EXPORT_NAME c)
add_dependencies(infer_c infer)
target_include_directories(infer_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
if(BUILD_SHARED_LIBS)
  target_link_libraries(infer_c INTERFACE $<TARGET_LINKER_FILE:infer::infer>)
else()
  target_link_libraries(infer_c INTERFACE $<LINK_ONLY:infer::infer>)
endif()

include(cmake/static_library.cmake)

if(INFER_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(INFER_BUILD_CLI)
  add_subdirectory(src/cli)
endif()
if(INFER_BUILD_SERVER)
  add_subdirectory(src/server)
endif()
if(INFER_INSTALL)
  include(cmake/install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL)
  # Built by name, or for the tests.
  add_subdirectory(examples EXCLUDE_FROM_ALL)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
