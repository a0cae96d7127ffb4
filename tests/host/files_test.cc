// Models where hosts keep them.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/printable.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/onnx_text.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;

constexpr char kWithWeights[] = "in x f32[1]; external w f32[1] location=w; y = Add x w; out y";
constexpr char kPlain[] = "in x f32[1]; y = Neg x; out y";

TEST(ModelFiles, MayLeadToTheSharedBlobsOfAHuggingFaceCacheButNowhereElse) {
  const TempFolder folder;
  const auto load = [&](const std::string& repository, const std::string& blob) {
    const std::string snapshot = repository + "/snapshots/1/onnx/";
    const std::string path = folder.Write(snapshot + "model.onnx", OnnxText(kWithWeights).bytes);
    fs::create_directories(folder / repository + "/blobs");
    fs::create_symlink(folder.Write(blob, "1234"), folder / repository + "/blobs/ab12");
    fs::create_symlink("../../../blobs/ab12", folder / snapshot + "w");
    return Model::Load(path);
  };
  EXPECT_OK(load("hub/models--a--b", "hub/blobs/ab/ab12"));
  EXPECT_TRUE(FailsWith(load("hub/models--a--c", "hub/token"), "leads out"));
  EXPECT_TRUE(FailsWith(load("hub/models--a--d", "blobs/ab/ab12"), "leads out"));
  EXPECT_TRUE(FailsWith(load("hub/unpacked", "hub/blobs/ab/ab12"), "leads out"));
}

TEST(ModelFiles, AreListedAndNeverTakenForATuningCache) {
  const TempFolder folder;
  const std::string path = folder.Write("model.onnx", OnnxText(kWithWeights).bytes);
  const std::string weights = folder.Write("w", "1234");
  ASSERT_OK_AND_ASSIGN(const Model model, Model::Load(path));
  EXPECT_TRUE(std::ranges::equal(model.files(), std::vector{path, weights}));
  EXPECT_TRUE(
      FailsWith(Session::Create(model, {.tune = true, .tuning_cache = weights}), "overwrite"));
}

TEST(ModelFiles, AreWaitedForWhileAnotherProcessHoldsALease) {
  const TempFolder folder;
  const std::string path = folder.Write("model.onnx", OnnxText(kPlain).bytes);
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const pid_t holder = fork();
  char held = 0;
  if (holder == 0) {
    // The request to give the lease up ends this process.
    alarm(60);
    held = fcntl(open(path.c_str(), O_RDWR), F_SETLEASE, F_WRLCK) == 0 ? 1 : 0;
    if (write(ends[1], &held, 1) == 1 && held != 0) pause();
    _exit(0);
  }
  ASSERT_EQ(read(ends[0], &held, 1), 1);
  EXPECT_OK(Model::Load(path));
  waitpid(holder, nullptr, 0);
  for (const int end : ends) close(end);
  if (held == 0) GTEST_SKIP() << "this file system has no leases";
}

TEST(ModelFormats, CanBeLimited) {
  const std::string bytes = OnnxText(kPlain).bytes;
  const TempFolder folder;
  const std::string disguised = folder.Write("model.onnx", "\x89HDF\r\n\x1a\n");
  EXPECT_OK(Model::FromBytes(bytes, {.formats = {"keras", "ONNX"}}));
  EXPECT_TRUE(FailsWith(Model::FromBytes(bytes, {.formats = {"SavedModel"}}), "format is ONNX"));
  EXPECT_TRUE(FailsWith(Model::FromBytes(bytes, {.formats = {"onnx", "caffe"}}), "'caffe'"));
  EXPECT_TRUE(FailsWith(Model::Load(disguised, {.formats = {"onnx"}}), "format is Keras"));
  EXPECT_TRUE(FailsWith(Model::Summarize(disguised, {.formats = {"onnx"}}), "format is Keras"));
}

TEST(Printable, EscapesOnlyWhatATerminalWouldActOn) {
  using namespace std::string_view_literals;
  const std::string shown = Printable("a\0\n\x7f\xc2\x9b\xe2\x80\xa8\xc2"sv);
  EXPECT_EQ(shown, R"(a\x00\x0a\x7f\xc2\x9b\xe2\x80\xa8)"
                   "\xc2");
  EXPECT_EQ(Printable(shown), shown);
  EXPECT_EQ(Printable("größe/層 – 'x'\\"), "größe/層 – 'x'\\");
}

}  // namespace
}  // namespace infer::test
