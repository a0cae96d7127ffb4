#include <gtest/gtest.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>

#include "base/errors.h"
#include "infer/c_api.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/import/tflite/json_model.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

constexpr int kAdd = 0;
constexpr int kDequantize = 6;
constexpr int kNeg = 59;

// t3 = -(t0 + [1, 2]).
LiteModel Sum() {
  LiteModel m;
  const int x = m.Input("shape: [1, 2], shape_signature: [-1, 2]");
  m.Op(kNeg, {m.Op(kAdd, {x, m.Constant("shape: [2]", BytesOf<float>({1, 2}))})});
  return m;
}

// As a metadata writer appends it, with offsets from the start of the whole file.
std::string WithPackedFile(std::string file, const std::string& name, const std::string& content) {
  const auto size = [](const std::string& text) { return static_cast<uint32_t>(text.size()); };
  const auto sum = static_cast<uint32_t>(
      crc32(0, reinterpret_cast<const Bytef*>(content.data()), size(content)));
  const std::string header = BytesOf<uint16_t>({20, 0, 0, 0, 33}) +
                             BytesOf<uint32_t>({sum, size(content), size(content), size(name)});
  const std::string entry = "PK\1\2" + BytesOf<uint16_t>({20}) + header + std::string(10, '\0') +
                            BytesOf<uint32_t>({size(file)}) + name;
  file += "PK\3\4" + header + name + content;
  return file + entry + "PK\5\6" + BytesOf<uint16_t>({0, 0, 1, 1}) +
         BytesOf<uint32_t>({size(entry), size(file)}) + std::string(2, '\0');
}

TEST(TfliteFile, HasFreeDimensionsAndCanBeCut) {
  const LiteModel m = Sum();
  const Tensor x = F32({2, 2}, {0, 0, 10, 20});
  EXPECT_TRUE(Gives(m.Load({3}), {x}, {F32({2, 2}, {-1, -2, -11, -22})}));
  EXPECT_TRUE(Gives(m.Load({3}, {.outputs = {"t2"}}), {x}, {F32({2, 2}, {1, 2, 11, 22})}));
  EXPECT_EQ(PortsOf(m.Load({3}, {.inputs = {"t2"}})), "t2 -> t3");
  EXPECT_TRUE(Gives(m.Load({3}, {.constants = {{"t0", F32({1, 2}, {1, 1})}}}), {},
                    {F32({1, 2}, {-2, -3})}));
  EXPECT_ERROR(m.Load({3}, {.outputs = {"no"}}), "NOT_FOUND", "'t3'");
  EXPECT_ERROR(m.Load({3}, {.formats = {"onnx"}}), "TFLite");
}

TEST(TfliteFile, NamesItsPortsAsItsSignatureDoes) {
  LiteModel m = Sum();
  m.more =
      "signatures: [{key: 'sum', inputs: [{name: 'x'}], outputs: [{name: 'a', index: 2}, {name: "
      "'b', index: 3}]}]";
  EXPECT_EQ(PortsOf(m.Load({3, 2})), "x -> b a");
  EXPECT_EQ(PortsOf(m.Load({3, 2}, {.outputs = {"a"}, .signature = "sum"})), "x -> a");
  EXPECT_ERROR(m.Load({3}, {.signature = "other"}), "NOT_FOUND", "'sum'");
}

TEST(TfliteFile, TellsTheQuantisationOfItsPorts) {
  LiteModel m;
  const int y =
      m.Op(kDequantize,
           {m.Input("shape: [2], type: 9, quantization: {scale: [0.5], zero_point: [-3]}")});
  const std::string bytes = m.Bytes({y});
  ASSERT_OK_AND_ASSIGN(const Model model, Model::FromBytes(bytes));
  EXPECT_EQ(model.inputs()[0].quantization, (Quantization{0.5, -3}));
  EXPECT_FALSE(model.outputs()[0].quantization);
  EXPECT_TRUE(Gives(model, {MakeTensor(ElementType::kI8, {2}, {-3, 5})}, {F32({2}, {0, 4})}));

  infer_model* handle = nullptr;
  ASSERT_EQ(infer_model_from_bytes(bytes.data(), bytes.size(), nullptr, &handle), nullptr);
  EXPECT_EQ(infer_model_input_quantization(handle, 0).zero_point, -3);
  EXPECT_EQ(infer_model_output_quantization(handle, 0).scale, 0);
  infer_model_free(handle);
}

TEST(TfliteFile, GivesItsMetadataAndPackedLabels) {
  LiteModel m = Sum();
  const std::string notes = FlatBufferOf(
      "{name: 'Sum', subgraphs: [{outputs: [{files: [{name: 'labels.txt', kind: 2}]}], inputs: "
      "[{process_units: "
      "[{options_type: 'Normalization', options: {mean: [127.5], deviation: [1, 2]}}]}]}]}",
      "ModelNotes", "M001");
  m.buffers.push_back(Cat("{data: ", JsonListOf(notes), "}"));
  m.more = "description: 'tool', metadata: [{name: 'TFLITE_METADATA', index: 2}]";
  ASSERT_OK_AND_ASSIGN(const Model model, Model::FromBytes(WithPackedFile(
                                              m.Bytes({3}), "labels.txt", "cat\r\ndog\r\n")));
  EXPECT_EQ(model.outputs()[0].labels, (std::vector<std::string>{"cat", "dog"}));
  EXPECT_EQ(model.metadata().producer, "tool");
  const decltype(Metadata::properties) expected = {{"TFLITE_METADATA", notes},
                                                   {"labels.txt", "cat\r\ndog\r\n"},
                                                   {"name", "Sum"},
                                                   {"input_0.mean", "127.5"},
                                                   {"input_0.std", "1,2"}};
  EXPECT_EQ(model.metadata().properties, expected);
  EXPECT_EQ(Model::FromBytes(WithPackedFile(Sum().Bytes({3}), "empty", ""))
                ->metadata()
                .properties.at("empty"),
            "");
}

TEST(TfliteFile, ReadsABufferPastTwoGigabytes) {
  constexpr int64_t kOffset = int64_t{5} << 30;
  LiteModel m = Sum();
  m.buffers[1] = Cat("{offset: ", kOffset, ", size: 8}");
  const TempFolder folder;
  const std::string path = folder.Write("model.tflite", m.Bytes({3}));
  EXPECT_ERROR(Model::Load(path), "cut short");
  std::filesystem::resize_file(path, kOffset);  // A hole, which takes no room.
  std::ofstream(path, std::ios::binary | std::ios::app) << BytesOf<float>({3, 4});
  EXPECT_TRUE(Gives(Model::Load(path), {F32({1, 2}, {0, 1})}, {F32({1, 2}, {-3, -5})}));
}

TEST(TfliteFile, ThatIsCutOrDamagedGetsAMessage) {
  const std::string whole = Sum().Bytes({3});
  for (size_t size = 8; size + 4 < whole.size(); size += 7)
    EXPECT_ERROR(Model::FromBytes(whole.substr(0, size)), "cut short");
  EXPECT_ERROR(Sum().Load({4}), "tensor 4 of 4");
  LiteModel m = Sum();
  m.buffers[1] = "{data: [1, 2, 3]}";
  EXPECT_ERROR(m.Load({3}), "'t1'", "takes 8 bytes");
  m.buffers[1] = "{}";
  EXPECT_ERROR(m.Load({3}), "'t1' is neither fed");
  m = Sum();
  EXPECT_ERROR(m.Load({m.Op(119, {3}, "options_kind: 93, options: {}")}), "max_nesting");
}

TEST(TfliteFile, LeavesNothingUnread) {
  const auto with = [](int code, const std::vector<int>& operands, const std::string& fields) {
    LiteModel m = Sum();
    return m.Load({m.Op(code, operands, fields)});
  };
  EXPECT_ERROR(with(kAdd, {0, 0}, "options_kind: 11, options: {f2: 1}"), "UNIMPLEMENTED",
               "field 2 of table 11");
  EXPECT_ERROR(with(kAdd, {0, 0}, "options_kind: 21, options: {f0: 1}"), "field 0 of table 21");
  EXPECT_ERROR(with(kAdd, {0, 0}, "options_kind: 11, options: {f0: 5}"), "activation 5");
  EXPECT_ERROR(with(kAdd, {0, 0, 0}, ""), "UNIMPLEMENTED", "ADD 't4'", "2");
  EXPECT_ERROR(with(15, {0}, ""), "UNIMPLEMENTED", "LSH_PROJECTION");
  EXPECT_ERROR(with(999, {0}, ""), "builtin 999");
}

TEST(TfliteFile, HasSparseWeightsInBlocks) {
  LiteModel m;
  const std::string levels =
      "[{dense_size: 2}, {is_compressed: true, segments_type: 'U8List', segments: {values: [0, 1, "
      "2]}, "
      "indices_type: 'U16List', indices: {values: [1, 0]}}, {dense_size: 2}]";
  const int dense =
      m.Op(124, {m.Constant("shape: [2, 4], sparsity: {order: [0, 1, 2], block_map: [1], levels: " +
                                levels + "}",
                            BytesOf<float>({1, 2, 3, 4}))});
  EXPECT_TRUE(Gives(m.Load({dense}), {}, {F32({2, 4}, {0, 0, 1, 2, 3, 4, 0, 0})}));
  m.tensors[0].replace(m.tensors[0].find("[1, 0]"), 6, "[2, 0]");
  EXPECT_ERROR(m.Load({dense}), "sparse form is damaged");
}

}  // namespace
}  // namespace infer::test
