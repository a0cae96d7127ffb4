#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

class ExternalData : public testing::Test {
 protected:
  static constexpr std::string_view kBytes = "\1\2\3\4\5";

  static OnnxText ModelWith(const std::string& entries) {
    return OnnxText("in x u8[2] 10; external w u8[2] " + entries +
                    "; y = Add x w; out y u8[2] 13 14");
  }

  // Writes the model at `path`, or through the link there, and runs it.
  absl::Status Try(const std::string& entries, const std::string& path = "model/model.onnx") const {
    const OnnxText text = ModelWith(entries);
    INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(folder_.Write(path, text.bytes)));
    INFER_ASSIGN_OR_RETURN(Session session, Session::Create(model));
    return text.Check(session);
  }

  void Link(const std::string& link, const std::string& target) const {
    std::filesystem::create_directories(std::filesystem::path(folder_ / link).parent_path());
    std::filesystem::create_symlink(target, folder_ / link);
  }

  TempFolder folder_;
};

TEST_F(ExternalData, IsReadFromTheModelsFolderAndBelow) {
  folder_.Write("model/w.bin", kBytes);
  folder_.Write("model/parts/w.bin", kBytes.substr(2));
  Link("model/alias", "w.bin");
  Link("shortcut", "model");
  EXPECT_OK(Try("location=w.bin offset=2 length=2"));
  EXPECT_OK(Try("location=./parts/w.bin"));
  EXPECT_OK(Try("location=alias offset=2"));
  EXPECT_OK(Try("location=w.bin offset=2", "shortcut/model.onnx"));
}

TEST_F(ExternalData, FollowsAHuggingFaceCachesLinks) {
  folder_.Write("repo/blobs/aaa", "");
  folder_.Write("repo/blobs/bbb", kBytes);
  folder_.Write("other/blobs/ccc", kBytes);
  const std::string snapshot = "repo/snapshots/123/onnx/";
  Link(snapshot + "model.onnx", "../../../blobs/aaa");
  Link(snapshot + "model.onnx_data", "../../../blobs/bbb");
  Link(snapshot + "stray", "../../../../other/blobs/ccc");
  EXPECT_OK(Try("location=model.onnx_data offset=2", snapshot + "model.onnx"));
  EXPECT_ERROR(Try("location=stray offset=2", snapshot + "model.onnx"), "out of its own folder");
}

TEST_F(ExternalData, IsNotReadFromElsewhere) {
  const std::string outside = folder_.Write("model2/w.bin", kBytes);
  Link("model/link", outside);
  Link("model/way", "../model2");
  for (const std::string& location :
       std::vector<std::string>{"../model2/w.bin", outside, "link", "way/w.bin"}) {
    EXPECT_ERROR(Try("offset=2 location=" + location), "INVALID_ARGUMENT", location, "own folder");
  }
  EXPECT_ERROR(ModelWith("location=w.bin").Start(), "'w.bin'", "loaded from a path");
}

TEST_F(ExternalData, NamesWhatIsMissingOrWrong) {
  folder_.Write("model/w.bin", kBytes);
  folder_.Write("model/pointer", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_ERROR(Try("location=absent"), "NOT_FOUND", "initializer 'w'", "absent");
  EXPECT_ERROR(Try("location=w.bin offset=4"), "w.bin", "cut short", "ends at 5");
  EXPECT_ERROR(Try("location=w.bin offset=18446744073709551615"), "cut short");
  EXPECT_ERROR(Try("location=w.bin offset=-1"), "offset is '-1'");
  EXPECT_ERROR(Try("location=w.bin length=3"), "takes 2 bytes, but has 3");
  EXPECT_ERROR(Try("location=pointer"), "Git LFS pointer");
  EXPECT_ERROR(Try("offset=0"), "INVALID_ARGUMENT");
}

}  // namespace
}  // namespace infer::test
