#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "infer/infer.h"
#include "plan/vendors.h"
#include "runtime/model_data.h"
#include "tests/models/model_case.h"
#include "tests/support/plan_audit.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

// Each is a folder of cases, or one case.
constexpr std::string_view kFolders[] = {
    "models", "wanted/hosts", "wanted/onnx", "wanted/tensorflow", "wanted/tflite", "wanted/wrong",
};

// A case, or a folder that gave none.
struct Found {
  std::string path;
  absl::Status status;

  std::string name() const {
    return std::filesystem::path(path).lexically_relative(INFER_SHARED_DIR);
  }
};

void PrintTo(const Found& found, std::ostream* out) { *out << found.name(); }

std::vector<Found> FindAll() {
  std::vector<Found> all;
  for (const std::string_view name : kFolders) {
    const std::string folder = Cat(INFER_SHARED_DIR, "/", name);
    const absl::StatusOr<std::vector<std::string>> cases = FindModelCases(folder);
    for (const std::string& path : cases.value_or(std::vector{folder}))
      all.push_back({path, cases.status()});
  }
  return all;
}

class RealModel : public testing::TestWithParam<Found> {
 protected:
  void SetUp() override {
    const absl::Status& status = GetParam().status;
    if (absl::IsNotFound(status) && !INFER_REQUIRE_MODELS) GTEST_SKIP() << status.message();
    ASSERT_OK(status);
    ASSERT_OK_AND_ASSIGN(given_, ReadModelCase(GetParam().path));
    if (!INFER_WITH_TENSORFLOW && !given_.model_path.ends_with(".onnx"))
      GTEST_SKIP() << "this build reads only ONNX";
    if (!INFER_WITH_TFLITE && !INFER_REQUIRE_MODELS && given_.model_path.ends_with(".tflite"))
      GTEST_SKIP() << "this build does not read TFLite";
  }

  ModelCase given_;
};

TEST_P(RealModel, GivesTheKnownAnswers) {
  ASSERT_OK_AND_ASSIGN(const Model model,
                       Model::Load(given_.model_path, {.signature = given_.signature}));
  std::vector<Backend> backends = GetSystemInfo().backends;
  backends.push_back(Backend::kAuto);
  for (const Backend backend : backends) {
    SCOPED_TRACE(NameOf(backend));
    ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model, {.backend = backend}));
    for (const auto& [port, tensor] : given_.inputs) ASSERT_OK(session.Feed(port, tensor));
    // The second run meets an arena that was used.
    for (int run = 0; run < (backend == Backend::kReference ? 1 : 2); ++run) {
      session.ResetState();
      ASSERT_OK(session.Run(given_.repeat));
      for (const auto& [port, tensor] : given_.outputs) {
        ASSERT_OK_AND_ASSIGN(const TensorView output, session.OutputView(port));
        EXPECT_TRUE(given_.IsRight(output, tensor));
      }
    }
    if (FindVendor(backend) == nullptr || !GetParam().name().starts_with("models/")) continue;
    // Each of these with weights has some layer that the vendor takes.
    ASSERT_OK_AND_ASSIGN(const Profile profile, session.Profile());
    const bool has_layers = !GetParam().name().starts_with("models/savedmodel-half-plus-two");
    EXPECT_EQ(std::ranges::count(profile.steps, backend, &StepProfile::backend) > 0, has_layers);
  }
}

TEST_P(RealModel, HasNoOverlapInItsPlans) {
  ASSERT_OK_AND_ASSIGN(const Model model,
                       Model::Load(given_.model_path, {.signature = given_.signature}));
  std::vector<Tensor> inputs(model.inputs().size());
  ASSERT_EQ(given_.inputs.size(), inputs.size());
  for (const auto& [port, tensor] : given_.inputs) inputs[model.InputIndex(port).value()] = tensor;
  for (const Tensor& saved : ModelData::Of(model).saved_values) inputs.push_back(saved);
  for (const int threads : {1, 4}) {
    PlanCensus census;
    EXPECT_OK(AuditPlans(model, {.threads = threads}, inputs, census));
    if (GetParam().name().starts_with("models/")) {
      EXPECT_GT(census.plans, 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, RealModel, testing::ValuesIn(FindAll()), [](const auto& test) {
  std::string name = test.param.name();
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == '/'; }, '_');
  return name;
});

}  // namespace
}  // namespace infer::test
