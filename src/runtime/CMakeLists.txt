infer_add_layer(runtime import plan)
infer_add_sources(runtime
  batcher.cc
  destination.cc
  executor.cc
  graph_builder.cc
  if_runner.cc
  joined_run.cc
  loop_runner.cc
  model.cc
  plan_cache.cc
  ports.cc
  profiler.cc
  range_index.cc
  segment_runner.cc
  session.cc
  session_ports.cc
  session_setup.cc
  system_info.cc
)

set_property(SOURCE system_info.cc PROPERTY COMPILE_DEFINITIONS
  INFER_VERSION="${PROJECT_VERSION}" INFER_BUILD_TYPE="$<IF:$<CONFIG:>,none,$<CONFIG>>")
