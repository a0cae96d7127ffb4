# The library is one object library for each layer of docs/architecture.md. .ci/layers checks that
# their includes keep to that order.

# infer_add_layer(name [layer that it uses]...)
function(infer_add_layer name)
  set(target infer_layer_${name})
  add_library(${target} OBJECT)
  set_property(GLOBAL APPEND PROPERTY INFER_LAYERS ${target})
  infer_set_compile_options(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD_MODE GROUP OPTIMIZE_DEPENDENCIES ON)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
  if(name STREQUAL "base")
    infer_precompile_headers(${target})
    target_compile_definitions(${target} PUBLIC INFER_WITH_SSE4=$<BOOL:${INFER_WITH_SSE4}>
                               INFER_WITH_AVX512=$<BOOL:${INFER_WITH_AVX512}>)
    target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                               ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PUBLIC ${INFER_PUBLIC_LIBRARIES} ${INFER_PRIVATE_LIBRARIES} Eigen3::Eigen)
  else()
    if(name STREQUAL "import" AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
      # Each of its many functions runs a few times in a load, so their size counts more than their speed.
      target_compile_options(${target} PRIVATE -Os)
      infer_precompile_headers(${target})
    else()
      target_precompile_headers(${target} REUSE_FROM infer_layer_base)
    endif()
    list(TRANSFORM ARGN PREPEND infer_layer_)
    target_link_libraries(${target} PUBLIC ${ARGN})
  endif()
endfunction()

# infer_add_sources(layer source...). Under CMAKE_UNITY_BUILD, those that one CMakeLists.txt lists
# become one translation unit.
function(infer_add_sources name)
  target_sources(infer_layer_${name} PRIVATE ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY infer_layer_${name} PROPERTY UNITY_GROUP ${group})
endfunction()

# infer_combine_layers(library [option of add_library]...)
function(infer_combine_layers library)
  get_property(objects GLOBAL PROPERTY INFER_LAYERS)
  list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  add_library(${library} ${ARGN} ${objects})
endfunction()
