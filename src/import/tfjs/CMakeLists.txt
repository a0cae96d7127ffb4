infer_add_sources(import
  graph_json.cc
  manifest.cc
  model_json.cc
)
