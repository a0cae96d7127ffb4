#include "kernels/panel_matrix.h"

#include <cmath>
#include <vector>

#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(PanelMatrix, UnpacksWithoutLossAndNoticesInfinity) {
  Random random;
  for (const PlainLayout& layout :
       {PlainLayout::OfMatrix({7, 33}, false), PlainLayout::OfMatrix({33, 7}, true),
        PlainLayout::OfFilter({38, 5, 3, 2}, 2)}) {
    std::vector<float> plain = random.Floats(layout.groups * layout.columns * layout.rows());
    EXPECT_TRUE(PanelMatrix::Pack(layout, plain.data())->finite());
    plain.back() = INFINITY;
    ASSERT_OK_AND_ASSIGN(const PanelMatrix panels, PanelMatrix::Pack(layout, plain.data(), 32));
    std::vector<float> unpacked(plain.size());
    panels.Unpack(unpacked.data());
    EXPECT_EQ(unpacked, plain);
    EXPECT_FALSE(panels.finite());
  }
}

}  // namespace
}  // namespace infer::test
