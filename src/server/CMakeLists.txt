find_package(PkgConfig QUIET)
find_program(INFER_PROTOC protoc)
find_path(INFER_RAPIDJSON_INCLUDE_DIR rapidjson/reader.h)
find_library(INFER_PROMETHEUS_LIBRARY prometheus-cpp-core)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(INFER_SERVER QUIET IMPORTED_TARGET grpc++ protobuf libmicrohttpd gnutls zlib)
endif()
if(NOT (INFER_SERVER_FOUND AND INFER_PROTOC AND INFER_RAPIDJSON_INCLUDE_DIR AND INFER_PROMETHEUS_LIBRARY
        AND INFER_UNISTRING_LIBRARY))
  message(STATUS "Building without infer-server; docs/building.md lists the packages that it needs")
  return()
endif()

set(protos health kserve tensorflow_core tf_serving tf_serving_config)
list(TRANSFORM protos REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/protos/\\0.proto" OUTPUT_VARIABLE proto_files)
list(TRANSFORM protos REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/\\0.pb.cc" OUTPUT_VARIABLE proto_sources)
list(TRANSFORM protos REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/\\0.pb.h" OUTPUT_VARIABLE proto_headers)
add_custom_command(OUTPUT ${proto_sources} ${proto_headers} DEPENDS ${proto_files}
  COMMAND ${INFER_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR}/protos --cpp_out=. ${proto_files})
add_custom_target(infer_server_headers DEPENDS ${proto_headers})

# Each generated file has the same names for its own tables, so they cannot share a unit.
add_library(infer_server_protos STATIC EXCLUDE_FROM_ALL ${proto_sources})
add_dependencies(infer_server_protos infer_server_headers)
set_target_properties(infer_server_protos PROPERTIES UNITY_BUILD OFF)
target_compile_options(infer_server_protos PRIVATE -O1 -w)
target_precompile_headers(infer_server_protos PRIVATE <google/protobuf/descriptor.h>
  <google/protobuf/map_entry.h> <google/protobuf/map_field_inl.h> <google/protobuf/wire_format.h>
  <google/protobuf/wrappers.pb.h>)
target_include_directories(infer_server_protos SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(infer_server_protos PUBLIC PkgConfig::INFER_SERVER)

# All but the sockets, which the fuzzer does without.
add_library(infer_service STATIC EXCLUDE_FROM_ALL
  api/grpc_routes.cc
  api/kserve_infer.cc
  api/kserve_status.cc
  api/rest_routes.cc
  api/service.cc
  api/tf_examples.cc
  api/tf_predict.cc
  api/tf_status.cc
  api/warm_up.cc
  formats/inflate.cc
  formats/json.cc
  formats/json_example.cc
  formats/json_tensor.cc
  formats/kserve_tensor.cc
  formats/parsed_message.cc
  formats/tensor_room.cc
  formats/text_proto.cc
  formats/tf_tensor.cc
  log.cc
  metrics.cc
  models/batching.cc
  models/catalog.cc
  models/manager.cc
  models/meta_graph.cc
  models/model_config.cc
  models/signature.cc
  models/version.cc
  models/version_folders.cc
  settings.cc
  work/inference.cc
  work/job.cc
  work/scheduler.cc
)
infer_set_compile_options(infer_service)
set_target_properties(infer_service PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(infer_service SYSTEM PRIVATE ${INFER_RAPIDJSON_INCLUDE_DIR} ${INFER_PROTOZERO_INCLUDE_DIR})
target_link_libraries(infer_service PUBLIC infer_server_protos infer_base_helpers Threads::Threads
  PRIVATE absl::flags_marshalling absl::time ${INFER_PROMETHEUS_LIBRARY} ${INFER_UNISTRING_LIBRARY})

add_executable(infer_server
  main.cc
  net/grpc_port.cc
  net/http_connection.cc
  net/http_port.cc
  net/listener.cc
  net/tls.cc
)
infer_set_compile_options(infer_server)
target_link_libraries(infer_server PRIVATE infer_service infer)
target_link_options(infer_server PRIVATE LINKER:--as-needed)
set_target_properties(infer_server PROPERTIES OUTPUT_NAME infer-server RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
