// Our reader, on files that the HDF5 library writes. compare_with_h5py.py covers h5py's options.

#include "import/keras/hdf5_file.h"

#include <gtest/gtest.h>
#include <hdf5.h>

#include <numeric>
#include <string>
#include <vector>

#include "base/errors.h"
#include "import/keras/hdf5/checksums.h"
#include "tests/support/guarded_buffer.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

using keras::Hdf5File;

struct Layout {
  const char* name;
  bool latest = false;
  bool shares_messages = false;
  size_t address_size = 8;
  hsize_t user_block = 0;
};

constexpr int kDatasets = 10;  // Past the number of links that fit in a header.

std::vector<float> Counting() {
  std::vector<float> values(15);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

// Datasets g/d0, g/d1, ..., stored in different ways, and as many attributes on g.
std::string Written(const Layout& layout) {
  const TempFolder folder;
  const std::string path = folder / "file.h5";
  const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_sizes(creation, layout.address_size, layout.address_size);
  H5Pset_userblock(creation, layout.user_block);
  if (layout.latest) H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
  if (layout.shares_messages) {
    H5Pset_shared_mesg_nindexes(creation, 1);
    H5Pset_shared_mesg_index(creation, 0, H5O_SHMESG_ALL_FLAG, 1);
  }
  const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access);
  const hid_t group = H5Gcreate2(file, "g", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t named = H5Tcopy(H5T_IEEE_F32BE);
  H5Tcommit2(file, "type", named, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t text = H5Tcopy(H5T_C_S1);
  H5Tset_size(text, H5T_VARIABLE);
  const hid_t scalar = H5Screate(H5S_SCALAR);
  for (int i = 0; i < kDatasets; ++i) {
    const hsize_t dims[] = {3, 5};
    const hsize_t largest[] = {i >= 7 ? H5S_UNLIMITED : 3, i >= 5 ? H5S_UNLIMITED : 5};
    const hsize_t chunk[] = {2, 2};
    const hid_t space = H5Screate_simple(2, dims, largest);
    const hid_t storage = H5Pcreate(H5P_DATASET_CREATE);
    if (i >= 2) H5Pset_chunk(storage, 2, chunk);
    if (i >= 2 && i % 2 == 0) H5Pset_deflate(storage, 6);
    if (i == 4 && layout.latest) H5Pset_chunk_opts(storage, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    const std::string name = Cat("d", i);
    const hid_t set = H5Dcreate2(group, name.c_str(), i == 1 ? named : H5T_IEEE_F32LE, space,
                                 H5P_DEFAULT, storage, H5P_DEFAULT);
    EXPECT_GE(H5Dwrite(set, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, Counting().data()), 0);
    const hid_t attribute = H5Acreate2(group, name.c_str(), text, scalar, H5P_DEFAULT, H5P_DEFAULT);
    const char* value = name.c_str();
    EXPECT_GE(H5Awrite(attribute, text, static_cast<const void*>(&value)), 0);
    for (const hid_t id : {attribute, set, storage, space}) H5Idec_ref(id);
  }
  H5Lcreate_hard(file, "g", file, "g/ring", H5P_DEFAULT, H5P_DEFAULT);
  H5Lcreate_soft("/knot", file, "knot", H5P_DEFAULT, H5P_DEFAULT);
  for (const hid_t id : {scalar, text, named, group, file, access, creation}) H5Idec_ref(id);
  return folder.Read("file.h5");
}

// False if it reads everything without an error, but finds other values.
absl::StatusOr<bool> HoldsWhatWasWritten(std::string_view bytes) {
  Budget budget({.max_memory_bytes = 1 << 24});
  INFER_ASSIGN_OR_RETURN(const auto file,
                         Hdf5File::Open(File::Borrow(std::as_bytes(std::span(bytes))), budget));
  bool same = true;
  for (int i = 0; i < kDatasets; ++i) {
    const std::string name = Cat("d", i);
    INFER_ASSIGN_OR_RETURN(const Tensor tensor, file->Dataset("g/" + name));
    INFER_ASSIGN_OR_RETURN(const std::vector<std::string> strings, file->Strings("/g", name));
    same = same && tensor.shape() == Shape{3, 5} && tensor.type() == ElementType::kF32 &&
           std::ranges::equal(tensor.values<float>(), Counting()) && strings == std::vector{name};
  }
  return same;
}

using Hdf5Layout = testing::TestWithParam<Layout>;

TEST_P(Hdf5Layout, IsRead) {
  ASSERT_OK_AND_ASSIGN(const bool same, HoldsWhatWasWritten(Written(GetParam())));
  EXPECT_TRUE(same);
}

TEST_P(Hdf5Layout, RingsOfLinksEnd) {
  const std::string bytes = Written(GetParam());
  Budget budget;
  ASSERT_OK_AND_ASSIGN(const auto file,
                       Hdf5File::Open(File::Borrow(std::as_bytes(std::span(bytes))), budget));
  EXPECT_TRUE(file->Has("knot"));
  EXPECT_FALSE(file->Dataset("knot").ok());
  std::string path = "g";
  while (file->Children(path).ok()) path += "/ring";
  EXPECT_TRUE(file->IsGroup(path));
}

TEST_P(Hdf5Layout, DamageNeverLeadsOutsideTheFile) {
  const std::string bytes = Written(GetParam());
  GuardedBuffer copy(bytes.size());
  char* const data = copy.As<char>().data();
  int refused = 0;
  for (size_t at = 0; at < bytes.size(); at += 37) {
    for (const size_t zeroed : {0, 512}) {
      bytes.copy(data, bytes.size());
      data[at] = static_cast<char>(data[at] ^ (1 << at % 8));
      std::fill_n(data + at, std::min(zeroed, bytes.size() - at), 0);
      refused += HoldsWhatWasWritten({data, bytes.size()}).ok() ? 0 : 1;
    }
    EXPECT_FALSE(HoldsWhatWasWritten(std::string_view(bytes).substr(0, at)).ok());
  }
  EXPECT_GT(refused, 100);
}

INSTANTIATE_TEST_SUITE_P(
    Each, Hdf5Layout,
    testing::Values(Layout{"Old"}, Layout{"Latest", true}, Layout{"SharedMessages", true, true},
                    Layout{.name = "ShortAddresses", .address_size = 4, .user_block = 1024}),
    [](const auto& test) { return test.param.name; });

TEST(Hdf5Checksums, HaveTheirPublishedValues) {
  EXPECT_EQ(keras::hdf5::Lookup3(""), 0xdeadbeef);
  EXPECT_EQ(keras::hdf5::Lookup3("Four score and seven years ago"), 0x17770551);
  EXPECT_EQ(keras::hdf5::Fletcher32("badcfe"), 0x56502d2a);
}

}  // namespace
}  // namespace infer::test
