#include "import/kit/mistaken_files.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace infer {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
  std::string_view also = {};  // Must occur somewhere in the head.
};

constexpr std::string_view kPyTorch =
    "a PyTorch checkpoint or TorchScript archive; convert it with torch.onnx.export";
constexpr std::string_view kPickle =
    "a Python pickle, as older PyTorch and scikit-learn save; export the model to ONNX";

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs",
     "a Git LFS pointer, not the file it stands for; fetch that with 'git lfs pull'"},
    {0, "PK\3\4", kPyTorch, "data.pkl"},
    {0, "PK\3\4", kPyTorch, "/data/0"},
    {0, "PK\3\4", "a NumPy .npz archive, which holds arrays but no graph", ".npy"},
    {0, "PK\3\4", "a zip archive; unpack it"},
    {0, "\x80\2", kPickle},
    {0, "\x80\3", kPickle},
    {0, "\x80\4\x95", kPickle},
    {0, "\x80\5\x95", kPickle},
    {4, "\0\0\0\0{"sv,
     "a safetensors file, which holds weights but no graph; export the model to ONNX"},

    {4, "ORTM", "a model in ONNX Runtime's own .ort format; use the .onnx file it was made from"},
    {0, "GGUF", "a GGUF file for llama.cpp, which holds weights but no graph"},
    {0, "\x93NUMPY", "a NumPy array, which may be an input but is no model"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it"},
    {257, "ustar", "a tar archive; unpack it"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
};

}  // namespace

std::string_view DescribeMistakenFile(std::string_view head) {
  for (const Signature& signature : kSignatures) {
    if (head.size() > signature.offset &&
        head.substr(signature.offset).starts_with(signature.magic) &&
        head.find(signature.also) != std::string_view::npos) {
      return signature.description;
    }
  }
  std::string text(
      head.substr(std::min(head.find_first_not_of(" \t\r\n\xef\xbb\xbf"), head.size())));
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (text.starts_with("<!doctype html") || text.starts_with("<html")) {
    return "an HTML page; the download probably saved a web page instead of the raw file";
  }
  if (text.starts_with("<?xml")) return "an XML document";
  const bool plain = std::ranges::all_of(
      head, [](unsigned char c) { return c >= ' ' || c == '\t' || c == '\n' || c == '\r'; });
  if (!plain) return {};
  return text.starts_with('{') ? "a JSON document" : "plain text";
}

}  // namespace infer
