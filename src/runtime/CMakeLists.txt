infer_add_layer(runtime import plan)
infer_add_sources(runtime
  batcher.cc
  cache_finder.cc
  causality.cc
  decoder.cc
  decoder_models.cc
  decoder_ports.cc
  destination.cc
  engine.cc
  engine_ports.cc
  engine_setup.cc
  engine_shapes.cc
  executor.cc
  graph_builder.cc
  if_runner.cc
  inline_model.cc
  joined_run.cc
  loop_runner.cc
  model.cc
  plan_cache.cc
  ports.cc
  position_tables.cc
  profiler.cc
  range_index.cc
  segment_runner.cc
  session.cc
  share_weights.cc
  size_box.cc
  system_info.cc
  tape.cc
)

set_property(SOURCE system_info.cc PROPERTY COMPILE_DEFINITIONS
  INFER_VERSION="${PROJECT_VERSION}" INFER_BUILD_TYPE="$<IF:$<CONFIG:>,none,$<CONFIG>>")
