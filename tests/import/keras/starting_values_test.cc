// The states and statistics that a layer is given.

#include <gtest/gtest.h>

#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(KerasStartingValues, EachDirectionHasItsOwnInitialState) {
  const KerasLayer cell = {"SimpleRNN", "r",
                           "'units': 1, 'activation': 'linear', 'use_bias': false"};
  const KerasLayer both = {"Bidirectional", "bi", "'layer': " + cell.Json(), {"x", "a", "b"}};
  const auto model = LoadH5(
      kKeras2,
      Functional({KerasInput("x", "1, 1"), KerasInput("a", "1"), KerasInput("b", "1"), both}), "bi",
      {{"bi/forward_r/simple_rnn_cell/kernel", {1, 1}, {1}},
       {"bi/forward_r/simple_rnn_cell/recurrent_kernel", {1, 1}, {2}},
       {"bi/backward_r/simple_rnn_cell/kernel", {1, 1}, {1}},
       {"bi/backward_r/simple_rnn_cell/recurrent_kernel", {1, 1}, {3}}});
  EXPECT_TRUE(Gives(model, {F32({1, 1, 1}, {1}), F32({1, 1}, {10}), F32({1, 1}, {100})},
                    {F32({1, 2}, {21, 301})}));
}

TEST(KerasStartingValues, NormalizationPutsAFloorUnderTheDeviationAndAddsNothing) {
  const KerasLayer layer = {"Normalization", "n",
                            "'axis': [-1], 'mean': [0, 0], 'variance': [1e-10, 0]"};
  EXPECT_TRUE(Gives(LoadKeras(kKeras3, Sequential({KerasInput("x", "2"), layer})),
                    {F32({1, 2}, {1, 1})}, {F32({1, 2}, {1e5, 1e7})}));
}

}  // namespace
}  // namespace infer::test
