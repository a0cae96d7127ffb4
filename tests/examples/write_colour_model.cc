// Writes a classifier whose logits are the means of the three channels.

#include <fstream>

#include "tests/support/onnx_text.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ofstream file(argv[1], std::ios::binary);
  file << infer::test::OnnxText(
              "in x f32[?,3,224,224]; m = GlobalAveragePool x; y = Flatten m; out y;")
              .bytes;
  return file.flush() ? 0 : 1;
}
