#ifndef INFER_SESSION_OPTIONS_H_
#define INFER_SESSION_OPTIONS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "infer/export.h"
#include "infer/port.h"
#include "infer/shape.h"

namespace infer {

// Whose kernels run. A named vendor runs what it can, and native kernels the rest.
enum class Backend : uint8_t { kAuto, kNative, kOneDnn, kXnnpack, kReference };

// Under kI8, products with 4- or 8-bit weights in blocks may round their activations to int8.
enum class Precision : uint8_t { kF32, kBf16, kI8 };

// As the command line spells them: "auto", "onednn", "f32".
INFER_API std::string_view NameOf(Backend backend);
INFER_API std::string_view NameOf(Precision precision);

struct InputShape {
  PortName input;
  Shape shape;
};

// Shapes that are fed together. An input whose shape the model fixes may be left out.
using ShapeSet = std::vector<InputShape>;

struct Carry {
  PortName output;
  PortName input;
};

struct SessionOptions {
  // This session's share of the process's one pool, the calling thread included. The pool grows if
  // asked. 0 means the CPU budget, followed as it changes. Results do not depend on this number.
  int threads = 0;

  // Prepared at Create and never evicted: `{{{"ids", {1, 16}}}, {{"ids", {1, 128}}}}`. Other shapes
  // are prepared by the first Run that meets them and kept in a bounded cache.
  std::vector<ShapeSet> shapes;

  // State kept between runs: each Run's output is the next one's input, with no copy. It starts at
  // zero, Feed overwrites it, ResetState zeroes it, and a failed Run leaves it unchanged. Where the
  // model leaves a carried input's shape open, give it in `shapes` or `max_shapes`, or feed it
  // once.
  std::vector<Carry> carry;

  // No successful call from Feed to Output allocates. `threads = 0` then means 1, and on one thread
  // there is no lock or system call either. Shapes that Create did not prepare are refused. Where
  // the model cannot keep the promise, Create fails and names the node.
  bool realtime = false;

  Backend backend = Backend::kAuto;
  Precision precision = Precision::kF32;

  // Allows algorithms that do other arithmetic than the op's definition, such as Winograd
  // convolution. They round differently, and spread a NaN or an infinity to neighbouring outputs.
  // It also lets a file's own permission of int8 activations take effect.
  bool reorder_arithmetic = true;

  // Under Backend::kAuto, times every back end's kernel for each node and keeps the fastest.
  // Results may then differ in rounding from one Create to the next, unless the choices are kept in
  // the file `tuning_cache`. A stale or damaged file is ignored and replaced.
  bool tune = false;
  std::string tuning_cache;

  // Any size up to these in each open dimension, zero included, is prepared at Create, and runs
  // with no allocation: `{{"x", {1, 1, 512}}}`. A larger one is refused under `realtime`, and is
  // otherwise prepared by the Run that meets it. A carried input that only has its shape here
  // starts at that shape; or empty, if each Run makes it longer.
  ShapeSet max_shapes;

  // Sessions with the same seed draw the same series from a model's random ops.
  uint64_t seed = 0;
};

}  // namespace infer

#endif  // INFER_SESSION_OPTIONS_H_
