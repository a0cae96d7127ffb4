target_sources(infer_objects PRIVATE
  graph_json.cc
  manifest.cc
  model_json.cc
)
