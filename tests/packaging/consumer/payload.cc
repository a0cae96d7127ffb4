// The shared library holds Abseil's Status without its Cord. A program that has Cord gets all of
// it.

#include <infer/infer.h>

#include <string>

#include "absl/strings/cord.h"

int main() {
  absl::Status status = infer::Model::Load("absent.onnx").status();
  status.SetPayload("first", absl::Cord(std::string(5000, 'x')));
  absl::Status copy = status;
  copy.SetPayload("second", absl::Cord("y"));
  const bool differed = copy != status && copy.ToString().size() > 5000;
  return differed && copy.ErasePayload("second") && copy == status ? 0 : 1;
}
