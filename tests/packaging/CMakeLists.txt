# These build and run other programs with the host's compiler and no special flags.
# .ci/run tries the routes that build libinfer as a part of something else.
if(CMAKE_CROSSCOMPILING OR CMAKE_CXX_FLAGS MATCHES "sanitize" OR CMAKE_BUILD_TYPE STREQUAL "Debug"
   OR NOT INFER_INSTALL OR NOT INFER_BUILD_CLI)
  return()
endif()
set(routes ${CMAKE_CURRENT_SOURCE_DIR}/routes.sh)
add_test(NAME Packaging.InstalledTreeServesCMakeAndPkgConfig COMMAND ${routes} installed ${PROJECT_BINARY_DIR})
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  add_test(NAME Packaging.DebianPackageRuns COMMAND ${routes} deb ${PROJECT_BINARY_DIR})
endif()
