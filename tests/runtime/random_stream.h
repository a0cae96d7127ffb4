#ifndef INFER_TESTS_RUNTIME_RANDOM_STREAM_H_
#define INFER_TESTS_RUNTIME_RANDOM_STREAM_H_

#include "infer/infer.h"
#include "tests/support/tensors.h"

namespace infer::test {

// A causal network from [batch, 1, time] to the same, as PyTorch would export it. Each output past
// the first is the next value of the input in its place.
struct RandomStream {
  RandomStream(Random& random, int64_t batch);

  SessionOptions Options(int64_t most_samples) const;

  int64_t batch;
  Model model;
};

}  // namespace infer::test

#endif  // INFER_TESTS_RUNTIME_RANDOM_STREAM_H_
