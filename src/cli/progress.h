#ifndef INFER_CLI_PROGRESS_H_
#define INFER_CLI_PROGRESS_H_

#include <string>
#include <thread>

namespace infer::cli {

// While it lives, and once half a second has passed, a terminal's standard error shows the label
// and the time so far. The line is erased afterwards. A file or a pipe gets nothing.
class Progress {
 public:
  explicit Progress(const std::string& label);

 private:
  std::jthread painter_;
};

}  // namespace infer::cli

#endif  // INFER_CLI_PROGRESS_H_
