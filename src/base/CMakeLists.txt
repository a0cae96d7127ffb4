target_sources(infer_objects PRIVATE
  budget.cc
  buffer.cc
  elements.cc
  errors.cc
  panel_matrix.cc
  permutation.cc
  printable.cc
  sizes.cc
  tensor.cc
)
