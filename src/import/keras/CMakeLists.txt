target_sources(infer_objects PRIVATE
  evaluator.cc
  files.cc
  hdf5_file.cc
  inert.cc
  layer.cc
  model_reader.cc
  topology.cc
  weight_keys.cc
  zip_archive.cc
  ops/attention_layers.cc
  ops/core_layers.cc
  ops/json_values.cc
  ops/image_layers.cc
  ops/layer_call.cc
  ops/normalization_layers.cc
  ops/recurrent_layers.cc
)
set_source_files_properties(hdf5_file.cc TARGET_DIRECTORY infer_objects PROPERTIES
  COMPILE_OPTIONS "-isystem${INFER_HDF5_INCLUDE_DIR}"
  COMPILE_DEFINITIONS INFER_HDF5_LIBRARY="${INFER_HDF5_SONAME}")
add_subdirectory(ops)
