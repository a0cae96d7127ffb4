#include <sys/resource.h>

#include <cstring>
#include <filesystem>

#include "kernels/panel_matrix.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/layer_model.h"
#include "tests/support/onnx_text.h"
#include "tests/support/process.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

// The status of `body`, with only that many more bytes of address space.
absl::Status WithRoom(rlim_t bytes, const std::function<absl::Status()>& body) {
  rlimit limit = {};
  getrlimit(RLIMIT_AS, &limit);
  const rlimit cap = {(ProcessStatus("VmSize") << 10) + bytes, limit.rlim_max};
  setrlimit(RLIMIT_AS, &cap);
  absl::Status status = body();
  setrlimit(RLIMIT_AS, &limit);
  return status;
}

TEST(AddressSpaceCap, IsAStatusOnEveryBackEndAndTheSessionGoesOn) {
  if (kEmulated || kSanitized) GTEST_SKIP() << "the emulator and the sanitizers ignore the cap";
  Random random;
  ASSERT_OK_AND_ASSIGN(const Model model, MakeLayerModel(random, {1, kUnknownDim, 24, 3}));
  const Tensor x = random.Uniform({1, 24, 24, 3});
  for (const Backend backend : GetSystemInfo().backends) {
    EXPECT_TRUE(PassesInChild([&] {
      std::optional<Session> session;
      const auto create = [&]() -> absl::Status {
        INFER_ASSIGN_OR_RETURN(session, Session::Create(model, {.threads = 1, .backend = backend}));
        return session->Feed(0, x);
      };
      const auto run = [&] { return session->Run(); };
      for (const std::function<absl::Status()>& stage :
           std::vector<std::function<absl::Status()>>{create, run}) {
        absl::Status status;
        for (rlim_t room = 0; !(status = WithRoom(room, stage)).ok(); room += room / 4 + 65536) {
          ASSERT_TRUE(absl::IsResourceExhausted(status)) << status;
        }
      }
      const absl::Status again = WithRoom(0, run);
      EXPECT_TRUE(again.ok() || absl::IsResourceExhausted(again)) << again;
      Session fresh = Start(model, {.threads = 1, .backend = backend});
      EXPECT_EQ(Ran(*session), RanOn(fresh, x));
    })) << NameOf(backend);
  }
}

TEST(HugeWeights, ArePackedAsOthersAre) {
  for (const PlainLayout& layout :
       {PlainLayout::OfMatrix({2101, 1031}, false), PlainLayout::OfMatrix({1031, 2101}, true),
        PlainLayout::OfFilter({1002, 301, 3, 3}, 2)}) {
    Tensor plain = Random().Uniform({layout.groups * layout.columns * layout.rows()});
    float* const values = plain.mutable_values<float>().data();
    ASSERT_OK_AND_ASSIGN(const PanelMatrix usual, PanelMatrix::Pack(layout, values));
    ASSERT_OK_AND_ASSIGN(const PanelMatrix frugal, PanelMatrix::PackConsuming(layout, values));
    EXPECT_EQ(std::memcmp(usual.panel(0, 0), frugal.panel(0, 0), usual.bytes()), 0);
    EXPECT_TRUE(frugal.finite());
  }
}

TEST(HugeWeights, AreNeverHeldTwiceWhileLoading) {
  if (kEmulated || kSanitized) GTEST_SKIP() << "this would take long, and count other memory";
  constexpr int64_t kKibibytes = 8192 * 8192 * 4 / 1024;
  const TempFolder folder;
  std::filesystem::resize_file(folder.Write("w", ""), kKibibytes << 10);
  for (const char* product : {"MatMul x w", "Gemm x w transB=1"}) {
    const std::string path = folder.Write(
        "model.onnx", OnnxText(Cat("in x f32[1,8192]; external w f32[8192,8192] location=w; y = ",
                                   product, "; out y"))
                          .bytes);
    EXPECT_TRUE(PassesInChild([&] {
      const int64_t before = ProcessStatus("VmRSS");
      EXPECT_OK(Model::Load(path));
      EXPECT_LT(ProcessStatus("VmHWM") - before, kKibibytes * 5 / 4);
    })) << product;
  }
}

}  // namespace
}  // namespace infer::test
