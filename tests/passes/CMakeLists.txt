# Everything between the importers and the kernels. One program spares the build three links.
infer_add_test(passes_test
  ../base/base_test.cc
  ../graph/graph_test.cc
  ../graph/widen_halves_test.cc
  ../plan/overlap_test.cc
  ../plan/placement_test.cc
  ../support/tensors_test.cc
  fusions_test.cc
  random_graph.cc
  random_graphs_test.cc
  rules_test.cc
)
