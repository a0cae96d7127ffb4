#include "cli/npy.h"

#include "cli/convert.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::cli {
namespace {

std::string NpyFile(const std::string& code, bool fortran, const std::string& shape,
                    std::initializer_list<unsigned char> data, char version = 1) {
  const std::string dict =
      Cat("{'descr': '", code, "', 'fortran_order': ", fortran ? "True" : "False",
          ", 'shape': ", shape, ", }\n");
  std::string bytes = "\x93NUMPY";
  bytes += {version, 0, static_cast<char>(dict.size()), 0};
  bytes.append(version == 1 ? 0 : 2, '\0');
  return (bytes + dict).append(data.begin(), data.end());
}

TEST(NpyTest, ReadsEveryFormThatNumPyWrites) {
  using enum ElementType;
  const std::pair<std::string, Tensor> cases[] = {
      {NpyFile("<f4", false, "()", {0, 0, 0xC0, 0x3F}), test::F32({}, {1.5})},
      {NpyFile(">f4", false, "(1,)", {0x3F, 0xC0, 0, 0}, 2), test::F32({1}, {1.5})},
      {NpyFile("<f2", false, "(1L,)", {0, 0x3E}, 3), test::MakeTensor(kF16, {1}, {1.5})},
      {NpyFile("<f8", false, "(0, 3)", {}), test::MakeTensor(kF64, {0, 3}, {})},
      {NpyFile("|S3", true, "(2, 1)", {'a', 0, 'b', 0xff, 0, 0}),
       test::StringTensor({2, 1}, {{'a', 0, 'b'}, "\xff"})},
      {NpyFile(">U2", false, "(2,)", {0, 0, 0, 0xe9, 0, 1, 0xf6, 0, 0, 0, 0, 0, 0, 0, 0, 0}),
       test::StringTensor({2}, {"é😀", ""})},
      {NpyFile("|b1", false, "(2,)", {0, 7}), test::MakeTensor(kBool, {2}, {0, 1})},
      {NpyFile(">i2", true, "(2, 2)", {0, 1, 0, 3, 1, 0, 0xFF, 0xFF}),
       test::MakeTensor(kI16, {2, 2}, {1, 256, 3, -1})},
      {NpyFile("|u1", true, "(2, 1, 3)", {1, 4, 2, 5, 3, 6}),
       test::MakeTensor(kU8, {2, 1, 3}, {1, 2, 3, 4, 5, 6})}};
  for (const auto& [bytes, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const Tensor tensor, ParseNpy(bytes));
    EXPECT_TRUE(test::Close(tensor.view(), expected.view(), 0)) << bytes;
  }
}

TEST(NpyTest, NamesWhatIsWrongWithAFile) {
  const std::pair<std::string, const char*> cases[] = {
      {"1,2,3\n", "not a .npy file"},
      {"PK\3\4", ".npz"},
      {NpyFile("<c8", false, "(0,)", {}), "c8"},
      {NpyFile("|O", false, "(1,)", {}), "'O'"},
      {NpyFile("<U1", false, "(1,)", {0, 0, 0x20, 0}), "not Unicode"},
      {NpyFile("<f4", false, "(2,)", {0, 0, 0, 0}), "takes 8"},
      {NpyFile("<f4", false, "(a,)", {}), "shape is damaged"},
      {NpyFile("<f4", false, "(-1,)", {}), "negative"},
      {NpyFile("<f4", false, "(4294967296, 4294967296)", {}), "4294967296"},
      {NpyFile("<f4", false, "(0,)", {}, 4), "version 4"}};
  for (const auto& [bytes, message] : cases) EXPECT_ERROR(ParseNpy(bytes), message);
  const std::string whole = NpyFile("|u1", false, "(2,)", {1, 2});
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_ERROR(ParseNpy(whole.substr(0, size)));
}

TEST(NpyTest, WritesAnAlignedFileAndWidensBf16) {
  const test::TempFolder folder;
  ASSERT_OK(
      WriteNpy(folder / "x.npy", test::MakeTensor(ElementType::kBf16, {2}, {1, -2.5}).view()));
  EXPECT_EQ(folder.Read("x.npy").size() % 64, 2 * sizeof(float));
  ASSERT_OK_AND_ASSIGN(const Tensor tensor, ReadNpy(folder / "x.npy"));
  EXPECT_TRUE(test::Close(tensor.view(), test::F32({2}, {1, -2.5}).view(), 0));
}

TEST(ConvertTest, NarrowsOnlyWhatFits) {
  using enum ElementType;
  ASSERT_OK_AND_ASSIGN(const Tensor narrow, Convert(test::I64({2}, {-7, 1 << 30}), kI32));
  EXPECT_EQ(test::ValuesOf(narrow.view()), (std::vector<double>{-7, 1 << 30}));
  EXPECT_ERROR(Convert(test::I64({2}, {0, int64_t{1} << 31}), kI32), "element 1", "i32");
  EXPECT_ERROR(Convert(test::I64({1}, {-1}), kU64), "u64");
  EXPECT_ERROR(Convert(test::I64({1}, {2}), kBool), "bool");
  EXPECT_ERROR(Convert(test::F32({1}, {0.5}), kI64), "0.5");
  EXPECT_ERROR(Convert(test::MakeTensor(kF64, {1}, {1e300}), kF32), "f32");
}

}  // namespace
}  // namespace infer::cli
