#ifndef INFER_LIMITS_H_
#define INFER_LIMITS_H_

#include <cstdint>

namespace infer {

// What a model may ask of the process. Passing a limit gives kResourceExhausted and names the
// field. The defaults are above any real model; lower them for files from strangers.
struct Limits {
  // Bounds the bytes that loading creates, and apart from those each session's buffers.
  int64_t max_memory_bytes = int64_t{32} << 30;
  // Nodes, after functions are inlined and ops expanded.
  int64_t max_nodes = 4'000'000;
  int max_rank = 16;
  // Subgraphs and functions within each other.
  int max_nesting = 64;
  // Width times height of a picture that the model decodes. It is checked before decoding.
  int64_t max_image_pixels = int64_t{1} << 27;
};

}  // namespace infer

#endif  // INFER_LIMITS_H_
