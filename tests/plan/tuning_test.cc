#include <gtest/gtest.h>
#include <sys/stat.h>

#include <thread>

#include "absl/strings/str_replace.h"
#include "infer/infer.h"
#include "kernels/weight_store.h"
#include "ops/elementwise/elementwise.h"
#include "plan/kernel_race.h"
#include "plan/tuning_cache.h"
#include "plan/vendors.h"
#include "platform/files.h"
#include "tests/support/layer_model.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/terms.h"

namespace infer::test {
namespace {

constexpr char kCacheText[] =
    "libinfer tuning cache 1\nmachine\nxnnpack conv a\nnative dense b\nend 2\n";

TEST(TuningCache, KeepsChoicesInAFile) {
  const TempFolder folder;
  ASSERT_OK_AND_ASSIGN(TuningCache first, TuningCache::Open(folder / "cache", "machine"));
  ASSERT_OK_AND_ASSIGN(TuningCache second, TuningCache::Open(folder / "cache", "machine"));
  first.Add("conv a", Backend::kXnnpack);
  second.Add("dense b", Backend::kNative);
  EXPECT_EQ(folder.Read("cache"), kCacheText);
  EXPECT_EQ(ListFolder(folder.path())->size(), 1);

  ASSERT_OK_AND_ASSIGN(const TuningCache later, TuningCache::Open(folder / "cache", "machine"));
  EXPECT_EQ(later.Find("conv a"), Backend::kXnnpack);
  EXPECT_EQ(later.Find("conv b"), std::nullopt);
}

TEST(TuningCache, IgnoresAndReplacesAStaleOrDamagedFile) {
  const std::string good = kCacheText;
  std::vector<std::string> texts = {absl::StrReplaceAll(good, {{"cache 1", "cache 2"}}),
                                    absl::StrReplaceAll(good, {{"machine", "machine 2"}}),
                                    absl::StrReplaceAll(good, {{"native", "reference"}}),
                                    absl::StrReplaceAll(good, {{"native dense b\n", ""}}),
                                    std::string(3 << 20, '\0')};
  for (size_t size = 0; size + 1 < good.size(); ++size) texts.push_back(good.substr(0, size));
  const TempFolder folder;
  for (const std::string& text : texts) {
    ASSERT_OK_AND_ASSIGN(TuningCache cache,
                         TuningCache::Open(folder.Write("cache", text), "machine"));
    EXPECT_EQ(cache.Find("conv a"), std::nullopt) << text.substr(0, 100);
    cache.Add("elu c", Backend::kOneDnn);
    EXPECT_EQ(folder.Read("cache"), "libinfer tuning cache 1\nmachine\nonednn elu c\nend 1\n");
  }
}

TEST(TuningCache, RefusesAPathThatCannotHoldAFile) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_ERROR(TuningCache::Open(folder / "absent/cache", ""), "tuning_cache", "absent/cache");
  EXPECT_ERROR(TuningCache::Open(folder / "pipe", ""), "not a regular file");
  EXPECT_ERROR(TuningCache::Open(folder.path(), ""), "not a regular file");
}

TEST(TuningCache, IsNeverSeenHalfWritten) {
  const TempFolder folder;
  const std::string path = folder.Write("cache", kCacheText);
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    absl::StatusOr<TuningCache> cache = TuningCache::Open(path, "machine");
    for (int i = 0; i < 100; ++i) cache->Add(Cat("layer ", i), Backend::kNative);
    done = true;
  });
  while (!done) ASSERT_EQ(TuningCache::Open(path, "machine")->Find("conv a"), Backend::kXnnpack);
}

class SleepingKernel final : public Kernel {
 public:
  explicit SleepingKernel(int microseconds) : sleep_(microseconds) {}
  absl::Status Run(const Call& call, int /*phase*/, int64_t /*chunk*/) override {
    std::this_thread::sleep_for(sleep_);
    return call.in(0)[0] != 0 ? absl::OkStatus() : Invalid("an operand of zeros");
  }

 private:
  std::chrono::microseconds sleep_;
};

TEST(KernelRace, ReportsTheTimeOfOneCallOfEach) {
  const Fact values = Fact::Of(ElementType::kF32, {4});
  const std::array facts = {&values};
  WeightStore store;
  std::vector<std::unique_ptr<Kernel>> kernels;
  for (const int microseconds : {2000, 0})
    kernels.push_back(std::make_unique<SleepingKernel>(microseconds));
  ASSERT_OK_AND_ASSIGN(const std::vector<double> seconds,
                       RaceKernels({op::Unary(), {facts}, {facts}, store}, kernels));
  EXPECT_GE(seconds[0], 2e-3);
  EXPECT_LT(seconds[1], seconds[0]);
}

class Tuning : public testing::Test {
 protected:
  // Checks a tuned session's result, and returns how many of its steps are the back end's.
  int64_t StepsOn(Backend backend, bool realtime = false) {
    absl::StatusOr<Session> tuned = Session::Create(
        model_, {.realtime = realtime, .tune = true, .tuning_cache = folder_ / "cache"});
    EXPECT_OK(tuned);
    EXPECT_OK(tuned->Feed("x", x_));
    EXPECT_OK(tuned->Run());
    EXPECT_TRUE(Reckon(model_, {x_}).value()[0].Admits(tuned->OutputView(0).value()));
    return std::ranges::count(tuned->Profile().value().steps, backend, &StepProfile::backend);
  }

  // Makes the file say that the back end won every race.
  std::string Favour(Backend backend) {
    const std::string start = Cat("\n", NameOf(backend), " ");
    std::string text = absl::StrReplaceAll(
        folder_.Read("cache"), {{"\nnative ", start}, {"\nonednn ", start}, {"\nxnnpack ", start}});
    folder_.Write("cache", text);
    return text;
  }

  Random random_;
  Tensor x_ = random_.Uniform({1, 12, 10, 3});
  Model model_ = MakeLayerModel(random_, x_.shape()).value();
  TempFolder folder_;
};

TEST_F(Tuning, RecordsEveryLayerAndThenFollowsTheFile) {
  StepsOn(Backend::kNative);
  EXPECT_TRUE(folder_.Read("cache").ends_with("\nend 6\n")) << folder_.Read("cache");
  for (const Vendor& vendor : Vendors()) {
    const std::string text = Favour(vendor.backend);
    EXPECT_NE(text.find(vendor.load().value()), std::string::npos);
    // oneDNN is not given the ELU.
    EXPECT_EQ(StepsOn(vendor.backend), vendor.backend == Backend::kOneDnn ? 5 : 6);
    EXPECT_EQ(folder_.Read("cache"), text);
  }
}

TEST_F(Tuning, NeverTakesAKernelThatAllocatesUnderRealtime) {
  EXPECT_EQ(StepsOn(Backend::kOneDnn, /*realtime=*/true), 0);
  Favour(Backend::kOneDnn);
  EXPECT_EQ(StepsOn(Backend::kOneDnn, /*realtime=*/true), 0);
}

}  // namespace
}  // namespace infer::test
