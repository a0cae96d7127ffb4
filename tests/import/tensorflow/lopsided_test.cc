// Values that tell one side from the other.

#include <gtest/gtest.h>

#include "infer/model.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/graph_writer.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(GraphDef, ExplicitPaddingsComeInPairsOfBeforeAndAfter) {
  const TfNode conv = {"y",
                       "Conv2D",
                       {"x", "w"},
                       {{"padding", TextAttr("EXPLICIT")},
                        {"explicit_paddings", IntsAttr({0, 0, 0, 0, 2, 1, 0, 0})},
                        {"strides", IntsAttr({1, 1, 1, 1})}}};
  const TfNodes nodes = {Placeholder("x", {1, 1, 2, 1}), Floats("w", {1, 1, 1, 1}, {10}), conv};
  EXPECT_TRUE(Gives(Model::FromBytes(GraphProto(nodes)), {F32({1, 1, 2, 1}, {1, 2})},
                    {F32({1, 1, 5, 1}, {0, 0, 10, 20, 0})}));
}

// The stored steps stand for -1.5, -0.5, 0.25, 0.75 and 2.5 here. Halves go up, as in JavaScript.
TEST(TfjsGraph, QuantisedIntegersAreRoundedToTheNearest) {
  const TempFolder folder;
  folder.Write("shard", "\x02\x06\x09\x0b\x12");
  const std::string path = folder.Write("model.json", R"({"format": "graph-model",
      "modelTopology": {"node": [
        {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": "DT_INT32"}}},
        {"name": "k", "op": "Const", "attr": {"dtype": {"type": "DT_INT32"}}},
        {"name": "y", "op": "AddV2", "input": ["x", "k"]}]},
      "weightsManifest": [{"paths": ["shard"], "weights": [
        {"name": "k", "shape": [5], "dtype": "int32",
         "quantization": {"dtype": "uint8", "scale": 0.25, "min": -2}}]}]})");
  EXPECT_TRUE(Gives(Model::Load(path), {MakeTensor(ElementType::kI32, {1}, {0})},
                    {MakeTensor(ElementType::kI32, {5}, {-1, 0, 0, 1, 3})}));
}

}  // namespace
}  // namespace infer::test
