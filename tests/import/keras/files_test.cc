// Keras's files, and TensorFlow.js's, which hold the same configuration.

#include <gtest/gtest.h>
#include <hdf5.h>
#include <zip.h>

#include <filesystem>

#include "base/errors.h"
#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/process.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// A Dense layer named "mix" from two values to one, and then `more`.
std::string SequentialWith(const std::string& more = "") {
  return Requoted(
      "{'class_name': 'Sequential', 'config': {'layers': ["
      "{'class_name': 'InputLayer', 'config': {'name': 'x', 'batch_shape': [null, 2]}},"
      "{'class_name': 'Dense', 'config': {'name': 'mix', 'use_bias': false}}" +
      more + "]}}");
}

SavedWeight MixKernel(const char* path) { return {path, {2, 1}, {2, 3}}; }

class KerasFiles : public testing::Test {
 protected:
  static constexpr char kKernel[] = "model_weights/mix/kernel";

  // `write_kernel` puts something at kKernel.
  std::string WriteH5(
      const std::string& name, const std::string& config,
      const std::function<void(const Hdf5Writer&)>& write_kernel = [](const Hdf5Writer& file) {
        file.Write(MixKernel(kKernel));
      }) const {
    const Hdf5Writer file(folder_ / name);
    write_kernel(file);
    file.Text("model_weights/mix", "weight_names", {"kernel"});
    if (!config.empty()) file.Text("/", "model_config", {config});
    return folder_ / name;
  }

  // Leaves the members beside the archive too.
  std::string WriteArchive(const char* kernel = "layers/dense/vars/0") const {
    Hdf5Writer(folder_ / "model.weights.h5").Write(MixKernel(kernel));
    folder_.Write("metadata.json", Requoted("{'keras_version': '3.0.0'}"));
    folder_.Write("config.json", SequentialWith());
    Zip(ZIP_CM_DEFLATE);
    return folder_.Read("model.keras");
  }

  std::string Zip(int32_t weights_method) const {
    std::string path = folder_ / "model.keras";
    zip_t* zip = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const char* name : {"metadata.json", "config.json", "model.weights.h5"}) {
      const int64_t index =
          zip_file_add(zip, name, zip_source_file(zip, (folder_ / name).c_str(), 0, -1), 0);
      zip_set_file_compression(zip, index, name[0] == 'c' ? ZIP_CM_STORE : weights_method, 0);
    }
    EXPECT_EQ(zip_close(zip), 0);
    return path;
  }

  absl::StatusOr<Model> LoadTfjs(const std::string& topology, const std::string& paths,
                                 const std::string& storage = "") const {
    return Model::Load(folder_.Write(
        "web/model.json",
        Requoted("{'modelTopology': " + topology + ", 'weightsManifest': [{'paths': [" + paths +
                 "], 'weights': [{'name': 'mix/kernel', 'shape': [2, 1], 'dtype': 'float32'" +
                 storage + "}]}]}")));
  }

  static testing::AssertionResult Mixes(const absl::StatusOr<Model>& model) {
    return Gives(model, {F32({1, 2}, {1, 10})}, {F32({1, 1}, {32})});
  }

  const TempFolder folder_;
};

TEST_F(KerasFiles, LoadAsAnArchiveAFolderOrHdf5) {
  EXPECT_TRUE(Mixes(Model::FromBytes(WriteArchive())));
  EXPECT_TRUE(Mixes(Model::Load(Zip(ZIP_CM_STORE))));
  std::filesystem::remove(folder_ / "model.keras");
  EXPECT_TRUE(Mixes(Model::Load(folder_.path())));
  EXPECT_TRUE(Mixes(Model::FromBytes(WriteArchive("_layer_checkpoint_dependencies/dense/vars/0"))));
  EXPECT_TRUE(Mixes(Model::Load(WriteH5("m.h5", SequentialWith()))));
}

TEST_F(KerasFiles, AHugeWeightIsNeverHeldTwice) {
  if (kEmulated || kSanitized) GTEST_SKIP() << "this would take long, and count other memory";
  constexpr int64_t kSide = 8192;
  WriteArchive();
  std::string config = SequentialWith();
  config.replace(config.find("2]"), 1, Cat(kSide));
  folder_.Write("config.json", config);
  Hdf5Writer(folder_ / "model.weights.h5")
      .Write({"layers/dense/vars/0", {kSide, kSide}, std::vector<float>(kSide * kSide)});
  const std::string legacy = WriteH5("m.h5", config, [](const Hdf5Writer& file) {
    file.Write({kKernel, {kSide, kSide}, std::vector<float>(kSide * kSide)});
  });
  for (const std::string& path : {legacy, Zip(ZIP_CM_STORE)}) {
    EXPECT_TRUE(PassesInChild([&] {
      const int64_t before = ProcessStatus("VmRSS");
      EXPECT_OK(Model::Load(path));
      EXPECT_LT(ProcessStatus("VmHWM") - before, kSide * kSide * 5 / 1024);
    })) << path;
  }
}

TEST_F(KerasFiles, CodeIsRefusedAndCanBeCutOff) {
  const std::array<std::string, 3> cases[] = {
      {"'class_name': 'Lambda'", "Lambda", "Python code, which is never run"},
      {"'class_name': 'ReLU', 'module': 'mine'", "custom ReLU", "Python code, which is never run"},
      {"'class_name': 'Mine>Gate'", "custom Mine>Gate", "Python code, which is never run"},
      {"'class_name': 'DenseFeatures'", "DenseFeatures", "unsupported layers"},
  };
  for (const auto& [layer, name, cause] : cases) {
    const std::string path =
        WriteH5("m.h5", SequentialWith(", {" + layer + ", 'config': {'name': 'last'}}"));
    EXPECT_ERROR(Model::Load(path), "UNIMPLEMENTED", name + " (node 'last')", cause,
                 "model.export(\"saved_model\")");
    EXPECT_TRUE(Mixes(Model::Load(path, {.outputs = {"mix"}})));
    ASSERT_OK_AND_ASSIGN(const ModelSummary summary, Model::Summarize(path));
    EXPECT_NE(OpsOf(summary).find("!" + name), std::string::npos);
  }
  EXPECT_ERROR(Model::Load(WriteH5("m.h5", Requoted("{'class_name': 'Net', 'config': {}}"))),
               "subclass Net", "model.export(\"saved_model\")");
}

TEST_F(KerasFiles, DamageIsNamedAndNothingIsPrinted) {
  std::string archive = WriteArchive();
  WriteH5("m.h5", SequentialWith());
  testing::internal::CaptureStderr();
  EXPECT_ERROR(Model::Load(WriteH5("w.h5", "")), "only weights", "model.save()");
  EXPECT_ERROR(Model::Load(WriteH5("j.h5", "{\"class_name\": ")), "JSON is damaged");
  EXPECT_ERROR(Model::FromBytes(folder_.Read("m.h5").substr(0, 900)), "HDF5", "cut short");
  EXPECT_ERROR(Model::FromBytes(archive.substr(0, archive.size() - 30)), "zip", "cut short");
  archive[archive.find("mix")] = 'f';
  EXPECT_ERROR(Model::FromBytes(archive), "config.json", "checksum");
  EXPECT_ERROR(Model::FromBytes(WriteArchive("optimizer/vars/0")), "Dense 'mix'",
               "lacks its kernel");
  std::filesystem::remove(folder_ / "model.weights.h5");
  EXPECT_ERROR(Model::Load(folder_ / "config.json"), "only a Keras configuration");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");

  H5E_auto2_t printer = nullptr;
  H5Eget_auto2(H5E_DEFAULT, &printer, nullptr);
  EXPECT_NE(printer, nullptr) << "the program's own use of HDF5 has been silenced";
}

TEST_F(KerasFiles, NeverLeadHdf5ToAnotherFile) {
  const std::string other = WriteH5("other.h5", SequentialWith());
  const auto linked = [&](const Hdf5Writer& file) { file.Link(kKernel, other); };
  EXPECT_ERROR(Model::Load(WriteH5("link.h5", SequentialWith(), linked)), "external link");
  const auto stored_apart = [&](const Hdf5Writer& file) {
    H5Pset_external(file.storage(), (folder_ / "raw").c_str(), 0, 8);
    file.Write(MixKernel(kKernel));
  };
  EXPECT_ERROR(Model::Load(WriteH5("raw.h5", SequentialWith(), stored_apart)), "external file");
}

TEST_F(KerasFiles, TfjsWeightsMayBeShardedAndQuantised) {
  const std::pair<std::string, std::string> cases[] = {
      {BytesOf<float>({2, 3}), ""},
      {BytesOf<uint8_t>({6, 8}), ", 'quantization': {'dtype': 'uint8', 'scale': 0.5, 'min': -1}"},
      {BytesOf<uint16_t>({0, 512}),
       ", 'quantization': {'dtype': 'uint16', 'scale': 0.001953125, 'min': 2}"},
      {BytesOf<uint16_t>({0x4000, 0x4200}), ", 'quantization': {'dtype': 'float16'}"},
  };
  for (const auto& [bytes, storage] : cases) {
    folder_.Write("web/a", bytes.substr(0, 1));
    folder_.Write("web/b", bytes.substr(1));
    EXPECT_TRUE(Mixes(LoadTfjs(SequentialWith(), "'a', 'b'", storage))) << storage;
  }
}

TEST_F(KerasFiles, TfjsGraphModelsHaveFusedOps) {
  folder_.Write("web/a", BytesOf<float>({2, 3}));
  const auto model = LoadTfjs(
      "{'node': [{'name': 'x', 'op': 'Placeholder', 'attr': {'dtype': {'type': 'DT_FLOAT'}}},"
      "{'name': 'mix/kernel', 'op': 'Const', 'attr': {'dtype': {'type': 'DT_FLOAT'}}},"
      "{'name': 'y', 'op': '_FusedMatMul', 'input': ['x', 'mix/kernel'],"
      " 'attr': {'fused_ops': {'list': {'s': ['UmVsdQ==']}}}}]}",
      "'a'");
  EXPECT_TRUE(Gives(model, {F32({2, 2}, {1, 10, 1, -10})}, {F32({2, 1}, {32, 0})}));
}

TEST_F(KerasFiles, TfjsShardsMustBeWholeAndInsideTheFolder) {
  folder_.Write("web/a", "four");
  folder_.Write("outside", BytesOf<float>({2, 3}));
  EXPECT_ERROR(LoadTfjs(SequentialWith(), "'a', 'b'"), "shard 'b' is missing", "beside model.json");
  EXPECT_ERROR(LoadTfjs(SequentialWith(), "'a'"), "mix/kernel", "too short");
  EXPECT_ERROR(LoadTfjs(SequentialWith(), "'../outside'"), "not a path inside");
  EXPECT_ERROR(LoadTfjs(SequentialWith(), "'" + folder_ / "outside" + "'"), "not a path inside");
  EXPECT_ERROR(LoadTfjs("null", "'a'"), "only weights");
}

}  // namespace
}  // namespace infer::test
