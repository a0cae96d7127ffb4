target_sources(infer_objects PRIVATE
  activations.cc
  attention_layers.cc
  core_layers.cc
  evaluator.cc
  files.cc
  hdf5_file.cc
  image_layers.cc
  inline_ops.cc
  layer.cc
  layer_call.cc
  model_reader.cc
  normalization_layers.cc
  recurrent_layers.cc
  topology.cc
  weight_keys.cc
  zip_archive.cc
)
set_source_files_properties(hdf5_file.cc TARGET_DIRECTORY infer_objects PROPERTIES
  COMPILE_OPTIONS "-isystem${INFER_HDF5_INCLUDE_DIR}"
  COMPILE_DEFINITIONS INFER_HDF5_LIBRARY="${INFER_HDF5_SONAME}")
