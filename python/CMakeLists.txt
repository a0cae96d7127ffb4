find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind REQUIRED)

# The module holds the library's code and exports only its entry point, so that nothing in it meets
# another package's symbols.
nanobind_add_module(infer_python NOMINSIZE NB_DOMAIN libinfer NB_SUPPRESS_WARNINGS
  native/arrays.cc
  native/decoder.cc
  native/graph.cc
  native/model.cc
  native/module.cc
  native/session.cc
)
infer_set_compile_options(infer_python)
set_target_properties(infer_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(infer_python PRIVATE infer_internal)
target_link_options(infer_python PRIVATE LINKER:--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
install(TARGETS infer_python DESTINATION libinfer COMPONENT python)
