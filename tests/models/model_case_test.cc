#include "tests/models/model_case.h"

#include <filesystem>

#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(ModelCases, AFolderWithNoneIsNotAMissingFolder) {
  const TempFolder folder;
  EXPECT_ERROR(FindModelCases(folder / "models"), "NOT_FOUND");
  std::filesystem::create_directory(folder / "models");
  EXPECT_ERROR(FindModelCases(folder / "models"), "INVALID_ARGUMENT", "no cases");

  std::filesystem::create_directory(folder / "models/one");
  const std::vector<std::string> one = {folder / "models/one"};
  EXPECT_EQ(FindModelCases(folder / "models").value(), one);
  EXPECT_ERROR(ReadModelCase(one[0]), "case.json");
  folder.Write("models/one/case.json", R"({"model": "m", "inputs": [], "outputs": []})");
  EXPECT_EQ(FindModelCases(one[0]).value(), one);
  EXPECT_ERROR(ReadModelCase(one[0]), "no output");
}

TEST(ModelCases, AreJudgedByTheLargestRealOrInIntegerSteps) {
  const Tensor reals = F32({2}, {100, 0});
  EXPECT_TRUE(ModelCase().IsRight(F32({2}, {100, 0.009}).view(), reals));
  EXPECT_FALSE(ModelCase().IsRight(F32({2}, {100, 0.011}).view(), reals));
  EXPECT_TRUE(ModelCase{.tolerance = 2e-4}.IsRight(F32({2}, {100, 0.011}).view(), reals));

  const Tensor steps = I64({1}, {100'000});
  EXPECT_FALSE(ModelCase().IsRight(I64({1}, {100'001}).view(), steps));
  EXPECT_TRUE(ModelCase{.tolerance = 3}.IsRight(I64({1}, {100'003}).view(), steps));
  EXPECT_FALSE(ModelCase{.tolerance = 3}.IsRight(I64({1}, {100'004}).view(), steps));
}

}  // namespace
}  // namespace infer::test
