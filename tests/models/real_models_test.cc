#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "infer/infer.h"
#include "kernels/vendor/vendors.h"
#include "platform/files.h"
#include "tests/models/model_case.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// Without any case there is one that says so.
std::vector<std::string> CaseNames() {
  std::vector<std::string> names =
      ListFolder(INFER_TEST_MODELS).value_or(std::vector<std::string>());
  std::erase_if(names, [](const std::string& name) {
    // A case's name starts with its format.
    return !IsFolder(Cat(INFER_TEST_MODELS, "/", name)) ||
           (!INFER_WITH_TENSORFLOW && !name.starts_with("onnx-"));
  });
  if (names.empty()) names.emplace_back("none");
  return names;
}

using RealModel = testing::TestWithParam<std::string>;

TEST_P(RealModel, GivesTheKnownAnswers) {
  if (GetParam() == "none") GTEST_SKIP() << "there are no models in " << INFER_TEST_MODELS;
  ASSERT_OK_AND_ASSIGN(const ModelCase given,
                       ReadModelCase(Cat(INFER_TEST_MODELS, "/", GetParam())));
  ASSERT_OK_AND_ASSIGN(const Model model, Model::Load(given.model_path));
  std::vector<Backend> backends = GetSystemInfo().backends;
  backends.push_back(Backend::kAuto);
  for (const Backend backend : backends) {
    SCOPED_TRACE(NameOf(backend));
    ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model, {.backend = backend}));
    for (const auto& [port, tensor] : given.inputs) ASSERT_OK(session.Feed(port, tensor));
    // The second run meets an arena that was used.
    for (int run = 0; run < (backend == Backend::kReference ? 1 : 2); ++run) {
      ASSERT_OK(session.Run());
      for (const auto& [port, tensor] : given.outputs) {
        ASSERT_OK_AND_ASSIGN(const TensorView output, session.OutputView(port));
        EXPECT_TRUE(Close(output, tensor.view(), 1e-4));
      }
    }
    if (FindVendor(backend) == nullptr) continue;
    // Every model with weights has some layer that the vendor takes.
    ASSERT_OK_AND_ASSIGN(const Profile profile, session.Profile());
    const bool has_layers = !GetParam().starts_with("savedmodel-half-plus-two");
    EXPECT_EQ(std::ranges::count(profile.steps, backend, &StepProfile::backend) > 0, has_layers);
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, RealModel, testing::ValuesIn(CaseNames()), [](const auto& test) {
  std::string name = test.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

}  // namespace
}  // namespace infer::test
