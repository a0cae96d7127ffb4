#include <gtest/gtest.h>
#include <snappy.h>

#include <filesystem>

#include "import/tensorflow/crc32c.h"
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
  file += block + BytesOf<uint32_t>({tf::MaskedCrc32c(block)});
  return handle;
}

std::string IndexOf(const std::string& key, const Shape& shape, const std::string& values) {
  const std::string entry = IntField(1, kTfFloat) + BytesField(2, ShapeProto(shape)) +
                            IntField(3, 1) + IntField(5, std::ssize(values)) +
                            IntField(6, tf::MaskedCrc32c(values));
  std::string file;
  const std::string rows = AppendBlock(file, {{"", IntField(1, 2)}, {key, entry}});
  std::string footer = VarintOf(0) + VarintOf(0) + AppendBlock(file, {{key, rows}});
  footer.resize(40);
  return file + footer + BytesOf<uint64_t>({0xdb4775248b80fb57});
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
  EXPECT_EQ(tf::MaskedCrc32c("123456789"), std::rotr(0xe3069283U, 15) + 0xa282ead8);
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

}  // namespace
}  // namespace infer::test
