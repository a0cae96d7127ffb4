#ifndef INFER_TESTS_SUPPORT_TEMP_FOLDER_H_
#define INFER_TESTS_SUPPORT_TEMP_FOLDER_H_

#include <string>
#include <string_view>

namespace infer::test {

// A fresh folder that is removed with all it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  // Makes the folders on the way too. Returns the file's path.
  std::string Write(const std::string& name, std::string_view content) const;
  std::string Read(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_TEMP_FOLDER_H_
