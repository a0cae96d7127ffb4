#include "cli/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/errors.h"
#include "base/sizes.h"
#include "cli/convert.h"
#include "cli/whole_file.h"

namespace infer::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

// By ElementType.
constexpr std::string_view kCodes[] = {"b1", "i1", "u1", "i2", "u2", "i4", "u4",
                                       "i8", "u8", "f2", "",   "f4", "f8"};

struct Header {
  ElementType type = ElementType::kF32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

void Skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// The header is a Python dict. Gives the text from the key's value on.
absl::StatusOr<std::string_view> ValueOf(std::string_view dict, std::string_view key) {
  const size_t at = dict.find(key);
  if (at == std::string_view::npos) return Invalid("the .npy header has no '", key, "'");
  dict.remove_prefix(at + key.size());
  Skip(dict, "'\": ");
  return dict;
}

absl::StatusOr<Shape> ParseTuple(std::string_view text) {
  Shape shape;
  const bool opened = text.starts_with('(');
  Skip(text, "( ");
  while (!opened || !text.starts_with(')')) {
    int64_t dim = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), dim);
    if (!opened || error != std::errc()) return Invalid("the .npy header's shape is damaged");
    shape.push_back(dim);
    text.remove_prefix(end - text.data());
    Skip(text, "L, ");  // Python 2 wrote 3L.
  }
  return shape;
}

absl::StatusOr<Header> ParseHeader(std::string_view dict) {
  Header header;
  INFER_ASSIGN_OR_RETURN(std::string_view code, ValueOf(dict, "descr"));
  header.big_endian = code.starts_with('>');
  Skip(code, "<>|=");
  code = code.substr(0, code.find_first_of("'\""));
  const auto* found = std::ranges::find(kCodes, code);
  if (code.empty() || found == std::end(kCodes)) {
    return Unsupported("the .npy type is '", code, "'; expected bool, an integer or a real");
  }
  header.type = static_cast<ElementType>(found - std::begin(kCodes));
  INFER_ASSIGN_OR_RETURN(const std::string_view order, ValueOf(dict, "fortran_order"));
  header.fortran_order = order.starts_with("True");
  INFER_ASSIGN_OR_RETURN(const std::string_view tuple, ValueOf(dict, "shape"));
  INFER_ASSIGN_OR_RETURN(header.shape, ParseTuple(tuple));
  return header;
}

void CopyFromFortranOrder(const char* from, Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const Ints strides = StridesOf(shape);
  const size_t width = SizeOf(tensor.type());
  for (size_t i = 0; i < tensor.size(); ++i) {
    auto rest = static_cast<int64_t>(i);
    int64_t to = 0;
    for (int axis = 0; rest != 0; rest /= shape[axis++]) to += rest % shape[axis] * strides[axis];
    std::memcpy(static_cast<char*>(tensor.mutable_data()) + to * width, from + i * width, width);
  }
}

}  // namespace

absl::StatusOr<Tensor> ParseNpy(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) {
    return Invalid(bytes.starts_with("PK") ? "this is an .npz archive" : "this is not a .npy file",
                   "; expected one array, as numpy.save writes it");
  }
  const size_t length_at = kMagic.size() + 2;
  if (bytes.size() < length_at + 4) return Invalid("the .npy file ends within its header");
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) return Unsupported(".npy version ", version, "; expected 1 to 3");
  uint32_t length = 0;
  const size_t length_bytes = version == 1 ? 2 : 4;
  std::memcpy(&length, &bytes[length_at], length_bytes);
  bytes.remove_prefix(length_at + length_bytes);
  if (bytes.size() < length) return Invalid("the .npy file ends within its header");
  INFER_ASSIGN_OR_RETURN(const Header header, ParseHeader(bytes.substr(0, length)));
  bytes.remove_prefix(length);

  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(header.shape));
  const size_t width = SizeOf(header.type);
  if (bytes.size() != count * width) {
    return Invalid("the .npy file has ", bytes.size(), " bytes of data, but ", header.type,
                   header.shape, " takes ", count * width);
  }
  INFER_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(header.type, header.shape));
  char* const data = static_cast<char*>(tensor.mutable_data());
  if (header.fortran_order) {
    CopyFromFortranOrder(bytes.data(), tensor);
  } else {
    std::ranges::copy(bytes, data);
  }
  for (size_t at = 0; header.big_endian && at < bytes.size(); at += width) {
    std::reverse(data + at, data + at + width);
  }
  if (header.type == ElementType::kBool) {
    std::transform(data, data + count, data, [](char byte) { return byte != 0; });
  }
  return tensor;
}

absl::StatusOr<Tensor> ReadNpy(const std::string& path) {
  INFER_ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(path));
  absl::StatusOr<Tensor> tensor = ParseNpy(bytes);
  return tensor.ok() ? tensor : Annotate(tensor.status(), path);
}

absl::Status WriteNpy(const std::string& path, const TensorView& tensor) {
  Tensor widened;
  if (tensor.type == ElementType::kBf16) {
    INFER_ASSIGN_OR_RETURN(widened, Tensor::Copy(tensor));
    INFER_ASSIGN_OR_RETURN(widened, Convert(widened, ElementType::kF32));
  }
  const TensorView view = widened ? widened.view() : tensor;
  std::string dict =
      Cat("{'descr': '", SizeOf(view.type) == 1 ? "|" : "<", kCodes[static_cast<size_t>(view.type)],
          "', 'fortran_order': False, 'shape': (");
  for (const int64_t dim : view.shape) dict += Cat(dim, ", ");
  dict += "), }";
  // The data starts at a multiple of 64.
  constexpr int64_t kPrefix = kMagic.size() + 4;
  dict.resize(RoundUp(kPrefix + std::ssize(dict) + 1, 64) - kPrefix, ' ');
  dict.back() = '\n';
  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(dict.size() % 256), static_cast<char>(dict.size() / 256)};
  bytes += dict;
  bytes += std::string_view(static_cast<const char*>(view.data), view.size * SizeOf(view.type));
  return WriteWholeFile(path, bytes);
}

}  // namespace infer::cli
