// hdf5_listing FILE: a line for each group, dataset and attribute (named a0, a1, ...) in the file.

#include <iostream>
#include <string>

#include "absl/strings/escaping.h"
#include "base/errors.h"
#include "import/keras/hdf5_file.h"
#include "import/kit/reader.h"

namespace infer {
namespace {

absl::Status List(const keras::Hdf5File& file, const std::string& path) {
  for (int i = 0;; ++i) {
    const auto strings = file.Strings(path, Cat("a", i));
    if (absl::IsNotFound(strings.status())) break;
    INFER_RETURN_IF_ERROR(strings.status());
    std::cout << path << " a" << i;
    for (const std::string& text : *strings) std::cout << " x" << absl::BytesToHexString(text);
    std::cout << '\n';
  }
  if (!file.IsGroup(path)) {
    INFER_ASSIGN_OR_RETURN(const Tensor tensor, file.Dataset(path));
    const std::string bytes(static_cast<const char*>(tensor.data()), tensor.bytes());
    std::cout << Cat(path, " ", tensor.type(), tensor.shape(), " x", absl::BytesToHexString(bytes))
              << '\n';
    return absl::OkStatus();
  }
  std::cout << path << "/\n";
  INFER_ASSIGN_OR_RETURN(const std::vector<std::string> names, file.Children(path));
  for (const std::string& name : names) INFER_RETURN_IF_ERROR(List(file, Cat(path, "/", name)));
  return absl::OkStatus();
}

absl::Status ListFile(const std::string& path) {
  Budget budget;
  INFER_ASSIGN_OR_RETURN(const File source, File::Open(path));
  INFER_ASSIGN_OR_RETURN(const auto file, keras::Hdf5File::Open(source, budget));
  return List(*file, "");
}

}  // namespace
}  // namespace infer

int main(int argc, char** argv) {
  const absl::Status status = infer::ListFile(argv[argc - 1]);
  std::cerr << status.message();
  return status.ok() ? 0 : 1;
}
