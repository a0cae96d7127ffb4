#ifndef INFER_SRC_PLATFORM_FILE_LOG_H_
#define INFER_SRC_PLATFORM_FILE_LOG_H_

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace infer {

// While it lives, it lists the files of any model that its thread loads: the one that tells the
// format, and then those that that one names.
class FileLog {
 public:
  FileLog() : outer_(std::exchange(current_, this)) {}
  FileLog(const FileLog&) = delete;
  FileLog& operator=(const FileLog&) = delete;
  ~FileLog() { current_ = outer_; }

  static void Note(const std::string& path) {
    if (current_ != nullptr) current_->paths_.push_back(std::filesystem::absolute(path));
  }

  // Absolute, with links not followed. A file opened twice is listed twice.
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  static inline thread_local FileLog* current_ = nullptr;

  FileLog* outer_;
  std::vector<std::string> paths_;
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_FILE_LOG_H_
