#include <algorithm>

#include "infer/infer.h"
#include "tests/models/model_case.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(RealStreams, InRandomBlocksMatchTheWholeSignalWithNoAllocation) {
  const auto folders = FindModelCases(INFER_SHARED_DIR "/wanted/realtime");
  if (absl::IsNotFound(folders.status()) && !INFER_REQUIRE_MODELS) GTEST_SKIP() << folders.status();
  ASSERT_OK(folders);
  Random random;
  for (const std::string& folder : *folders) {
    ASSERT_OK_AND_ASSIGN(const ModelCase known, ReadModelCase(folder));
    ASSERT_OK_AND_ASSIGN(const Model model, Model::Load(known.model_path));
    SessionOptions options = {.realtime = true, .max_shapes = {{"x", {1, 1, 512}}}};
    for (size_t i = 0; i + 1 < model.inputs().size(); ++i)
      options.carry.push_back({Cat("next", i), Cat("state", i)});
    ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model, options));
    for (const int64_t most : {512, 3}) {
      ASSERT_OK_AND_ASSIGN(Tensor signal, Tensor::Copy(known.inputs[0].tensor.view()));
      const AllocationCounter allocations;
      session.ResetState();
      bool ok = true;
      for (std::span<float> rest = signal.mutable_values<float>(); ok && !rest.empty();) {
        const std::span block = rest.first(std::min(random.Int(0, most), std::ssize(rest)));
        ok = session.Bind("x", block).ok() && session.Bind("y", block).ok() && session.Run().ok();
        rest = rest.subspan(block.size());
      }
      EXPECT_TRUE(kSizingAllocates || allocations.count() == 0) << folder;
      EXPECT_TRUE(ok && known.IsRight(signal.view(), known.outputs[0].tensor)) << folder;
    }
  }
}

}  // namespace
}  // namespace infer::test
