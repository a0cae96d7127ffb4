infer_add_layer(c_api base)
infer_add_sources(c_api
  batcher.cc
  boundary.cc
  custom_op.cc
  decoder.cc
  graph.cc
  model.cc
  session.cc
)
set_property(SOURCE boundary.cc PROPERTY COMPILE_DEFINITIONS INFER_VERSION="${PROJECT_VERSION}")
