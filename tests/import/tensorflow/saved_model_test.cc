#include <gtest/gtest.h>
#include <snappy.h>

#include <filesystem>

#include "base/crc32c.h"
#include "import/tensorflow/tensor_slice.h"
#include "infer/session.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/graph_writer.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

constexpr char kIndex[] = "variables/variables.index";
constexpr char kShard[] = "variables/variables.data-00001-of-00002";

// Appends a block of a checkpoint's table, compressed, and gives its handle.
std::string AppendBlock(std::string& file, const std::map<std::string, std::string>& rows) {
  std::string plain;
  for (const auto& [key, value] : rows) {
    plain += Cat(VarintOf(0), VarintOf(key.size()), VarintOf(value.size()), key, value);
  }
  plain += BytesOf<uint32_t>({0, 1});
  std::string block;
  snappy::Compress(plain.data(), plain.size(), &block);
  std::string handle = VarintOf(file.size()) + VarintOf(block.size());
  block += '\1';
  file += block + BytesOf<uint32_t>({MaskedCrc32c(block)});
  return handle;
}

using Rows = std::map<std::string, std::string>;

std::string TypeAndShape(const Shape& shape) {
  return IntField(1, kTfFloat) + BytesField(2, ShapeProto(shape));
}

std::string EntryOf(const Shape& shape, const std::string& values, int shard = 1) {
  return TypeAndShape(shape) + IntField(3, shard) + IntField(5, std::ssize(values)) +
         Fixed32Field(6, MaskedCrc32c(values));
}

std::string TableOf(Rows entries) {
  entries[""] = IntField(1, 2);
  std::string file;
  const std::string rows = AppendBlock(file, entries);
  std::string footer = VarintOf(0) + VarintOf(0) + AppendBlock(file, {{"~", rows}});
  footer.resize(40);
  return file + footer + BytesOf<uint64_t>({0xdb4775248b80fb57});
}

std::string IndexOf(const std::string& key, const Shape& shape, const std::string& values) {
  return TableOf({{key, EntryOf(shape, values)}});
}

std::string SignatureField(const std::string& name, const std::string& key,
                           const std::string& tensor) {
  const auto info = [](const std::string& of) { return BytesField(1, of) + IntField(2, kTfFloat); };
  return MapField(5, name, MapField(1, "features", info("x:0")) + MapField(2, key, info(tensor)));
}

// As TensorFlow 2 writes it: only the restore op tells the variable's key.
std::string SavedModelProto() {
  const std::string graph =
      GraphProto(
          {Placeholder("x", {-1}),
           {"w", "VarHandleOp", {}, Placeholder("", {2}).attrs},
           {"call", "StatefulPartitionedCall", {"x", "w"}, {{"f", FunctionAttr("scale")}}},
           {"negated", "Neg", {"x"}},
           Placeholder("file", {}, kTfString),
           {"load", "StatefulPartitionedCall", {"file", "w"}, {{"f", FunctionAttr("restore")}}}}) +
      FunctionProto(
          "scale", {"a", "handle"},
          {{"read", "ReadVariableOp", {"handle"}}, {"product", "Mul", {"a", "read:value:0"}}},
          {"product:z:0"}) +
      FunctionProto("restore", {"name", "handle"},
                    {Texts("keys", {"other", "layer/kernel"}),
                     {"values", "RestoreV2", {"name", "keys:output:0"}},
                     {"assign", "AssignVariableOp", {"handle", "values:tensors:1"}}},
                    {"name"}, {"assign"});
  return IntField(1, 1) +
         BytesField(2, BytesField(1, BytesField(4, "serve")) + BytesField(2, graph) +
                           SignatureField("serving_default", "scaled", "call:0") +
                           SignatureField("negate", "opposite", "negated:0"));
}

class SavedModel : public testing::Test {
 protected:
  SavedModel() { WriteVersion("", 3); }

  void WriteVersion(const std::string& prefix, float weight) const {
    const std::string values = BytesOf<float>({2, weight});
    folder_.Write(prefix + "saved_model.pb", SavedModelProto());
    folder_.Write(prefix + kIndex, IndexOf("layer/kernel", {2}, values));
    folder_.Write(prefix + kShard, values);
  }
  absl::StatusOr<Model> Load(const LoadOptions& options = {}) const {
    return Model::Load(folder_.path(), options);
  }

  const TempFolder folder_;
  const Tensor x_ = F32({2}, {1, 10});
};

TEST(Crc32c, IsMaskedAsLevelDbStoresIt) {
  EXPECT_EQ(MaskedCrc32c("123456789"), std::rotr(0xe3069283U, 15) + 0xa282ead8);
}

TEST_F(SavedModel, LoadsFromItsFolderItsFileOrTheHighestVersion) {
  EXPECT_EQ(PortsOf(Load()), "features -> scaled");
  EXPECT_TRUE(Gives(Load(), {x_}, {F32({2}, {2, 30})}));
  EXPECT_TRUE(Gives(Model::Load(folder_ / "saved_model.pb"), {x_}, {F32({2}, {2, 30})}));
  WriteVersion("served/9/", 9);
  WriteVersion("served/10/", 10);
  folder_.Write("served/11/unfinished", "");
  EXPECT_TRUE(Gives(Model::Load(folder_ / "served"), {x_}, {F32({2}, {2, 100})}));
}

TEST_F(SavedModel, GivesAnotherSignatureOrAnInnerTensor) {
  EXPECT_EQ(PortsOf(Load({.signature = "negate"})), "features -> opposite");
  EXPECT_TRUE(Gives(Load({.outputs = {"read"}}), {}, {F32({2}, {2, 3})}));
  EXPECT_ERROR(Load({.signature = "train"}), "NOT_FOUND", "'negate', 'serving_default'");
  ASSERT_OK_AND_ASSIGN(const ModelSummary summary, Model::Summarize(folder_.path()));
  ASSERT_EQ(summary.signatures.size(), 2);
  EXPECT_EQ(summary.signatures[1].outputs, Strings{"scaled: f32[...] (call:0)"});
}

TEST_F(SavedModel, GivesTheGraphWithJustTheTagsAskedFor) {
  const std::string tags = BytesField(1, BytesField(4, "serve") + BytesField(4, "gpu"));
  const std::string graph = GraphProto({Placeholder("x", {-1}), {"y", "Square", {"x"}}});
  folder_.Write(
      "saved_model.pb",
      SavedModelProto() + BytesField(2, tags + BytesField(2, graph) +
                                            SignatureField("serving_default", "y", "y:0")));
  EXPECT_TRUE(Gives(Load(), {x_}, {F32({2}, {2, 30})}));
  EXPECT_TRUE(Gives(Load({.tags = {"gpu", "serve"}}), {x_}, {F32({2}, {1, 100})}));
  EXPECT_ERROR(Load({.tags = {"gpu"}}), "NOT_FOUND", "'gpu'");
  EXPECT_ERROR(Model::FromBytes(graph, {.tags = {"serve"}}), "are for a SavedModel");
}

TEST_F(SavedModel, TakesAnyShapeIfAsked) {
  ASSERT_OK_AND_ASSIGN(const Model model, Load({.any_input_shape = true}));
  EXPECT_FALSE(model.inputs()[0].shape);
  EXPECT_TRUE(Gives(model, {F32({2, 1}, {1, 10})}, {F32({2, 2}, {2, 3, 20, 30})}));
}

TEST_F(SavedModel, KeepsAVariableThatItOnlyReadsIfAsked) {
  ASSERT_OK_AND_ASSIGN(const Model model, Load({.variables = {"w", "absent"}}));
  ASSERT_EQ(model.variables().size(), 1);
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
  EXPECT_ERROR(session.SetVariable("w", F32({1}, {5}).view()), "is f32[2], not f32[1]");
  ASSERT_OK(session.Feed(0, x_));
  for (const double weight : {5, 7}) {
    ASSERT_OK(session.SetVariable("w", F32({2}, {4, weight}).view()));
    ASSERT_OK(session.Run(2));
    EXPECT_EQ(ValuesOf(session.OutputView(0).value()), (std::vector{4, 10 * weight}));
  }
}

TEST_F(SavedModel, NeedsItsVariablesOnlyIfItReadsThem) {
  std::filesystem::remove(folder_ / kShard);
  EXPECT_ERROR(Load(), kShard, "is missing", "copy the whole");
  std::filesystem::remove(folder_ / kIndex);
  EXPECT_ERROR(Load(), kIndex, "is missing");
  EXPECT_ERROR(Model::FromBytes(SavedModelProto()), "loaded from a path");
  EXPECT_TRUE(Gives(Load({.signature = "negate"}), {x_}, {F32({2}, {-1, -10})}));
}

TEST_F(SavedModel, DamageIsNamed) {
  const std::string values = folder_.Read(kShard);
  const std::string index = folder_.Read(kIndex);
  const std::array<std::string, 3> cases[] = {
      {kShard, BytesOf<float>({2, 4}), "fails its checksum"},
      {kShard, values.substr(1), "is cut short"},
      {kIndex, "?" + index.substr(1), "fails its checksum"},
      {kIndex, index.substr(0, 60), "is cut short"},
      {kIndex, IndexOf("bias", {2}, values), "has no 'layer/kernel'"},
      {kIndex, IndexOf("layer/kernel", {3}, values), "gives 8 bytes"},
      {kIndex, IndexOf("layer/kernel", {1, 2}, values), "different models"},
      {"saved_model.pb", SavedModelProto().substr(0, 99), "cut short"},
  };
  for (const auto& [name, content, cause] : cases) {
    WriteVersion("", 3);
    folder_.Write(name, content);
    EXPECT_ERROR(Load(), "INVALID_ARGUMENT", cause);
  }
}

TEST_F(SavedModel, ReadsNoShardOutsideItsFolder) {
  WriteVersion("inner/", 3);
  const std::string link = folder_ / Cat("inner/", kShard);
  std::filesystem::remove(link);
  std::filesystem::create_symlink(folder_ / kShard, link);
  EXPECT_ERROR(Model::Load(folder_ / "inner"), "leads out of its own folder");
}

// As TensorFlow 1 writes it: y = x + w, with `nodes` for its savers and its init op.
class SavedVariable : public testing::Test {
 protected:
  static TfNodes Saver(const std::string& name, const std::string& key, const std::string& slice) {
    return {Texts(name + "/keys", {key}),
            Texts(name + "/slices", {slice}),
            {name + "/read", "RestoreV2", {"file", name + "/keys", name + "/slices"}},
            {name + "/assign", "Assign", {"w", name + "/read"}},
            {name, "NoOp", {"^" + name + "/assign"}}};
  }

  absl::StatusOr<Model> Load(const Shape& shape, const std::string& nodes, const Rows& index,
                             const std::string& more = "") const {
    const std::string graph = GraphProto({Placeholder("x", {}),
                                          Placeholder("file", {}, kTfString),
                                          {"w", "VariableV2", {}, Placeholder("", shape).attrs},
                                          {"y", "Add", {"x", "w"}}});
    folder_.Write(
        "saved_model.pb",
        IntField(1, 1) +
            BytesField(2, BytesField(2, graph + nodes) + BytesField(3, BytesField(3, "save")) +
                              SignatureField("serving_default", "y", "y:0") + more));
    folder_.Write("variables/variables.data-00000-of-00002", first_);
    folder_.Write(kShard, second_);
    folder_.Write(kIndex, TableOf(index));
    return Model::Load(folder_.path());
  }

  // [[1, 2, 5], [3, 4, 6]], cut after the second column. `start` is where the second part claims to
  // be.
  Rows Sliced(int start = 2) const {
    const auto extent = [](int first, int length) {
      return BytesField(
          7, BytesField(1, "") + BytesField(1, IntField(1, first) + IntField(2, length)));
    };
    const auto key = [](int first, int length) {
      return std::string("\0k\0\1\1\2\x80\x7f", 8) + static_cast<char>(0x80 + first) +
             static_cast<char>(0x80 + length);
    };
    return {{"k", TypeAndShape({2, 3}) + extent(0, 2) + (start > 0 ? extent(start, 1) : "")},
            {key(0, 2), EntryOf({2, 2}, first_, 0)},
            {key(start, 1), EntryOf({2, 1}, second_)}};
  }

  const TempFolder folder_;
  const std::string first_ = BytesOf<float>({1, 2, 3, 4});
  const std::string second_ = BytesOf<float>({5, 6});
  const Tensor zero_ = F32({}, {0});
};

TEST_F(SavedVariable, IsPutTogetherFromSlicesInSeveralShards) {
  EXPECT_TRUE(Gives(Load({2, 3}, GraphProto(Saver("save", "k", "")), Sliced()), {zero_},
                    {F32({2, 3}, {1, 2, 5, 3, 4, 6})}));
}

TEST_F(SavedVariable, MayBeAnyPartOfWhatWasSaved) {
  EXPECT_TRUE(Gives(Load({1, 2}, GraphProto(Saver("save", "k", "2 3 1,1:1,2")), Sliced()), {zero_},
                    {F32({1, 2}, {4, 6})}));
  EXPECT_TRUE(Gives(Load({2, 1}, GraphProto(Saver("save", "k", "2 2 -:1,1")),
                         {{"k", EntryOf({2, 2}, first_, 0)}}),
                    {zero_}, {F32({2, 1}, {2, 4})}));
}

TEST_F(SavedVariable, SlicesMustFit) {
  const std::string whole = GraphProto(Saver("save", "k", ""));
  EXPECT_ERROR(Load({2, 3}, whole, Sliced(1)), "overlap");
  EXPECT_ERROR(Load({2, 3}, whole, Sliced(0)), "do not cover 'k'");
  EXPECT_ERROR(Load({2, 3}, whole, Sliced(3)), "does not lie in [2,3]");
  EXPECT_ERROR(Load({2, 3}, GraphProto(Saver("save", "k", "2 4 -:0,3")), Sliced()),
               "saved as [2,3]");
}

TEST(TensorSlice, KeysGrowWithTheirNumbers) {
  EXPECT_EQ((tf::TensorSlice{{63, 8192}, {64, -1}}.Key("k")),
            std::string("\0k\0\1\1\2\xbf\xc0\x40\xe0\x20\x00\x7f", 13));
}

TEST_F(SavedVariable, OnlyTheModelsOwnSaverCounts) {
  const Rows index = {{"own", EntryOf({2}, second_)}, {"average", EntryOf({4}, first_, 0)}};
  const std::string savers =
      GraphProto(Saver("save", "own", "")) + GraphProto(Saver("other", "average", ""));
  EXPECT_TRUE(Gives(Load({2}, savers, index), {zero_}, {F32({2}, {5, 6})}));
}

TEST_F(SavedVariable, TheInitOpHasTheLastWord) {
  const auto load = [&](const std::string& op) {
    const std::string nodes =
        GraphProto(Saver("save", "k", "")) +
        GraphProto({Floats("fresh", {2}, {7, 8}), {"init", op, {"w", "fresh"}}});
    return Load({2}, nodes, {{"k", EntryOf({2}, second_)}},
                MapField(4, "saved_model_main_op", BytesField(1, BytesField(1, "init"))));
  };
  EXPECT_TRUE(Gives(load("Assign"), {zero_}, {F32({2}, {7, 8})}));
  EXPECT_ERROR(load("AssignAdd"), "UNIMPLEMENTED", "init op changes it");
}

}  // namespace
}  // namespace infer::test
