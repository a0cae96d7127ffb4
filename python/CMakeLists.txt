find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind REQUIRED)

# The module holds the library's code and exports only its entry point, so that nothing in it meets
# another package's symbols. With nanobind's back end in a package of its own, it needs only the
# stable ABI.
nanobind_add_module(infer_python NOMINSIZE NB_DOMAIN libinfer NB_SUPPRESS_WARNINGS
  BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11
  native/arrays.cc
  native/batcher.cc
  native/concurrent_session.cc
  native/custom_op.cc
  native/decoder.cc
  native/graph.cc
  native/inputs.cc
  native/interrupts.cc
  native/model.cc
  native/module.cc
  native/session.cc
)
infer_set_compile_options(infer_python)
set_target_properties(infer_python PROPERTIES OUTPUT_NAME _native UNITY_BUILD_BATCH_SIZE 6 INSTALL_RPATH $ORIGIN/libs)
target_link_libraries(infer_python PRIVATE infer_commands infer_npy infer_internal Python::NumPy)
target_link_options(infer_python PRIVATE LINKER:--as-needed LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
install(TARGETS infer_python DESTINATION libinfer COMPONENT python)

option(INFER_BUNDLE "Put the libraries that are loaded on first use beside the Python module" OFF)
if(INFER_BUNDLE)
  foreach(id JPEG PNG FARMHASH UNISTRING ZIP)
    file(REAL_PATH ${INFER_${id}_LIBRARY} path)
    install(PROGRAMS ${path} RENAME ${INFER_${id}_FILE} DESTINATION libinfer/libs COMPONENT python)
  endforeach()
  foreach(package libabsl-dev libbz2-1.0 libeigen3-dev libfarmhash-dev libflatbuffers-dev libhwy-dev
          libjpeg62-turbo libpng-dev libprotozero-dev libre2-dev libsnappy-dev libssl3 libunistring-dev
          libzip-dev nlohmann-json3-dev)
    file(REAL_PATH /usr/share/doc/${package}/copyright path)
    install(FILES ${path} RENAME ${package} DESTINATION libinfer/licenses COMPONENT python OPTIONAL)
  endforeach()
endif()
