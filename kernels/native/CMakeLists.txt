infer_add_sources(kernels
  attention/attention.cc
  attention/few_queries.cc
  attention/head_views.cc
  attention/key_span_simd.cc
  attention/live_rows.cc
  convolution/conv_transpose.cc
  convolution/depthwise_taps.cc
  convolution/direct_conv.cc
  convolution/overlap_add.cc
  convolution/patches.cc
  convolution/sliding.cc
  convolution/sliding_simd.cc
  convolution/winograd.cc
  convolution/winograd_plan.cc
  convolution/winograd_simd.cc
  elementwise/block_code.cc
  elementwise/element_program.cc
  elementwise/elementwise.cc
  elementwise/libm_simd.cc
  elementwise/map_simd.cc
  elementwise/rotary.cc
  elementwise/rotary_simd.cc
  elementwise/typed_simd.cc
  forest/flat_trees.cc
  forest/forest.cc
  low_precision/bf16_simd.cc
  low_precision/byte_pool.cc
  low_precision/conv.cc
  low_precision/convert_simd.cc
  low_precision/input.cc
  low_precision/int8_simd.cc
  low_precision/integer_depthwise.cc
  low_precision/integer_winograd.cc
  low_precision/integer_winograd_simd.cc
  low_precision/interleaved_weights.cc
  low_precision/lines_simd.cc
  low_precision/on_grids.cc
  low_precision/output.cc
  low_precision/quantize.cc
  movement/copies.cc
  movement/gather_panels.cc
  movement/indexing.cc
  movement/mover.cc
  movement/range.cc
  movement/transpose.cc
  movement/transpose_simd.cc
  native.cc
  partition.cc
  product/block_dot.cc
  product/block_dot_simd.cc
  product/compact.cc
  product/fourier.cc
  product/fourier_simd.cc
  product/gemm_simd.cc
  product/linear.cc
  product/macro_kernel.cc
  product/matmul.cc
  product/matvec.cc
  product/strided_product.cc
  product/widen_simd.cc
  recurrent/gate_weights.cc
  recurrent/recurrent.cc
  reduction/fold_simd.cc
  reduction/folds.cc
  reduction/lrn.cc
  reduction/lrn_simd.cc
  reduction/normalization.cc
  reduction/normalize_simd.cc
  reduction/rank_simd.cc
  reduction/reduce_simd.cc
  reduction/reduction.cc
  reduction/selection.cc
  sampling/blend_simd.cc
  sampling/crop_and_resize.cc
  sampling/grid_sample.cc
  sampling/resize.cc
  sampling/roi_align.cc
  sampling/view_resize.cc
  small/assembler.cc
  small/cell_simd.cc
  small/narrow_simd.cc
  small/network.cc
  small/row_simd.cc
  small/small_cell.cc
)

# Each of these includes itself once for every instruction set, so it must be compiled alone.
file(GLOB_RECURSE sources *_simd.cc)
set_property(SOURCE ${sources} TARGET_DIRECTORY infer_layer_kernels PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

if(CMAKE_BUILD_TYPE STREQUAL "MinSizeRel")
  # The vector loops keep their speed, by options that the other files' header was not compiled with.
  set_property(SOURCE ${sources} TARGET_DIRECTORY infer_layer_kernels PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  set_property(SOURCE ${sources} TARGET_DIRECTORY infer_layer_kernels PROPERTY COMPILE_FLAGS "-O2 -fno-lto")
endif()

# On x86, GCC interleaves the chains of MapValues only if it is told to schedule early.
set_property(SOURCE elementwise/map_simd.cc reduction/normalize_simd.cc TARGET_DIRECTORY infer_layer_kernels
  PROPERTY COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# Their plain loops are left to the compiler, and at -O2 GCC takes only those of a fixed length.
# After a precompiled header, GCC 12 takes none at all in these files.
set(sources elementwise/typed_simd.cc reduction/fold_simd.cc reduction/rank_simd.cc)
set_property(SOURCE ${sources} TARGET_DIRECTORY infer_layer_kernels PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE ${sources}
  TARGET_DIRECTORY infer_layer_kernels PROPERTY COMPILE_OPTIONS -fno-trapping-math -fno-math-errno -ffp-contract=off
  "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic;-funswitch-loops;--param=vect-epilogues-nomask=0>")
# Instrumented, these take longer to compile than all the other kernels. They are the f32
# micro-kernels with another instruction, and their tests run between guard pages.
if(INFER_SANITIZE AND NOT INFER_FUZZ)
  set_source_files_properties(low_precision/bf16_simd.cc low_precision/int8_simd.cc
    TARGET_DIRECTORY infer_layer_kernels PROPERTIES COMPILE_OPTIONS -fno-sanitize=all SKIP_PRECOMPILE_HEADERS ON)
endif()
# In these unrolled loops over reals, the checks for undefined behaviour take most of the time to
# compile. Their addresses are still checked.
if(INFER_SANITIZE MATCHES undefined AND NOT INFER_FUZZ)
  set_source_files_properties(attention/key_span_simd.cc
    convolution/sliding_simd.cc convolution/winograd_simd.cc elementwise/libm_simd.cc
    product/block_dot_simd.cc product/gemm_simd.cc product/widen_simd.cc small/cell_simd.cc small/narrow_simd.cc small/row_simd.cc
    TARGET_DIRECTORY infer_layer_kernels PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined SKIP_PRECOMPILE_HEADERS ON)
endif()
