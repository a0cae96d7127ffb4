#include "infer/eigen.h"

#include "infer/graph_builder.h"
#include "tests/support/status.h"

namespace infer {
namespace {

TEST(EigenTest, ViewsAreTheSessionsOwnBuffersInRowMajorOrder) {
  GraphBuilder g;
  g.Output("y", g.Input("x", {1, kUnknownDim, 3}) * 2);
  ASSERT_OK_AND_ASSIGN(const Model model, g.Build());
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
  EXPECT_ERROR(OutputMatrix<float>(session, "y"));
  EXPECT_ERROR(InputMatrix<double>(session, "x", {1, 2, 3}), "f64");

  ASSERT_OK_AND_ASSIGN(auto matrix, InputMatrix<float>(session, "x", {1, 2, 3}));
  ASSERT_OK_AND_ASSIGN(auto vector, InputVector<float>(session, "x"));
  for (int i = 0; i < 6; ++i) vector[i] = static_cast<float>(i);
  matrix(1, 0) = 30;
  ASSERT_OK(session.Run());

  ASSERT_OK_AND_ASSIGN(const auto y, OutputMatrix<float>(session, "y"));
  EXPECT_EQ(y.rows(), 2);
  EXPECT_EQ(y(0, 2), 4);
  EXPECT_EQ((*OutputVector<float>(session, "y"))[3], 60);
  EXPECT_EQ(y.data(), session.Output<float>("y")->data());
}

}  // namespace
}  // namespace infer
