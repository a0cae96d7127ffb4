target_sources(infer_objects PRIVATE
  batcher.cc
  executor.cc
  graph_builder.cc
  if_runner.cc
  joined_run.cc
  loop_runner.cc
  model.cc
  ports.cc
  profiler.cc
  range_index.cc
  segment_runner.cc
  session.cc
  session_ports.cc
  session_setup.cc
  sink.cc
  system_info.cc
)

set_source_files_properties(system_info.cc TARGET_DIRECTORY infer_objects PROPERTIES
  COMPILE_DEFINITIONS "INFER_VERSION=\"${PROJECT_VERSION}\";INFER_BUILD_TYPE=\"$<IF:$<CONFIG:>,none,$<CONFIG>>\"")
