infer_add_layer(plan kernels passes)
infer_add_sources(plan
  arena_planner.cc
  attention_views.cc
  compact_weights.cc
  compose_moves.cc
  element_programs.cc
  evaluate.cc
  join_products.cc
  kernel_chooser.cc
  kernel_race.cc
  lowering.cc
  open_inputs.cc
  open_plan.cc
  pack_weights.cc
  plan.cc
  program.cc
  resize_views.cc
  separate_axes.cc
  size_refusal.cc
  sized_facts.cc
  skip_padding.cc
  sliding_state.cc
  small_networks.cc
  specialize.cc
  storage_map.cc
  stay_on_grids.cc
  tuning_cache.cc
  use_bf16.cc
  vendors.cc
  view_algebra.cc
  views.cc
  widen_convs.cc
)

set_property(SOURCE kernel_chooser.cc PROPERTY COMPILE_DEFINITIONS INFER_VERSION="${PROJECT_VERSION}")
set_property(SOURCE vendors.cc PROPERTY COMPILE_DEFINITIONS
  $<$<BOOL:${INFER_ONEDNN_API}>:INFER_HAS_ONEDNN> $<$<BOOL:${INFER_XNNPACK_API}>:INFER_HAS_XNNPACK>)
