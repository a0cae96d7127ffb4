infer_add_layer(c_api base)
infer_add_sources(c_api
  boundary.cc
  model.cc
  session.cc
)
