#include "cli/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "base/whole_file.h"
#include "cli/convert.h"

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
  // An element is that many units, which are the characters of a string.
  int64_t units = 1;
  size_t unit_bytes = 0;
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
  if (uint32_t units = 0;
      (code.starts_with('S') || code.starts_with('U')) &&
      std::from_chars(code.data() + 1, code.data() + code.size(), units).ec == std::errc()) {
    header.type = ElementType::kString;
    header.units = units;
    header.unit_bytes = code[0] == 'U' ? sizeof(char32_t) : 1;
  } else if (!code.empty() && found != std::end(kCodes)) {
    header.type = static_cast<ElementType>(found - std::begin(kCodes));
    header.unit_bytes = SizeOf(header.type);
  } else {
    return Unsupported("the .npy type is '", code, "'; expected bool, an integer, a real, S or U");
  }
  INFER_ASSIGN_OR_RETURN(const std::string_view order, ValueOf(dict, "fortran_order"));
  header.fortran_order = order.starts_with("True");
  INFER_ASSIGN_OR_RETURN(const std::string_view tuple, ValueOf(dict, "shape"));
  INFER_ASSIGN_OR_RETURN(header.shape, ParseTuple(tuple));
  return header;
}

void CopyFromFortranOrder(std::string_view from, const Shape& shape, size_t width, char* data) {
  const Ints strides = StridesOf(shape);
  for (size_t i = 0; i * width < from.size(); ++i) {
    auto rest = static_cast<int64_t>(i);
    int64_t to = 0;
    for (int axis = 0; rest != 0; rest /= shape[axis++]) to += rest % shape[axis] * strides[axis];
    std::memcpy(data + to * width, &from[i * width], width);
  }
}

// NumPy pads each with zeros.
template <typename Unit>
absl::StatusOr<Tensor> StringsIn(const void* data, const Header& header) {
  std::vector<std::string> strings;
  for (int64_t i = 0; i < Count(header.shape); ++i) {
    std::basic_string_view text(static_cast<const Unit*>(data) + i * header.units, header.units);
    text = text.substr(0, text.find_last_not_of(Unit()) + 1);
    try {
      strings.push_back(std::filesystem::path(text).string());  // In UTF-8.
    } catch (const std::filesystem::filesystem_error&) {
      return Invalid("string ", i, " of the .npy file is not Unicode");
    }
  }
  return Tensor::Copy(strings, header.shape);
}

std::string Padded(Strings strings, size_t width) {
  std::string bytes;
  for (const std::string_view text : strings) bytes.append(text).append(width - text.size(), '\0');
  return bytes;
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

absl::StatusOr<Tensor> ParseNpy(std::string_view bytes) {
  if (!IsNpy(bytes)) {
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
  const size_t width = header.units * header.unit_bytes;
  if (width == 0) return Invalid("the .npy file's strings have no width");
  INFER_ASSIGN_OR_RETURN(const int64_t needed, CheckedMul(count, static_cast<int64_t>(width)));
  if (std::ssize(bytes) != needed) {
    return Invalid("the .npy file has ", bytes.size(), " bytes of data, but ", header.type,
                   header.shape, " takes ", needed);
  }
  const bool of_strings = IsString(header.type);
  INFER_ASSIGN_OR_RETURN(Tensor tensor, of_strings ? Tensor::Allocate(ElementType::kU8, {needed})
                                                   : Tensor::Allocate(header.type, header.shape));
  char* const data = static_cast<char*>(tensor.mutable_data());
  if (header.fortran_order) {
    CopyFromFortranOrder(bytes, header.shape, width, data);
  } else {
    std::ranges::copy(bytes, data);
  }
  for (size_t at = 0; header.big_endian && at < bytes.size(); at += header.unit_bytes) {
    std::reverse(data + at, data + at + header.unit_bytes);
  }
  if (of_strings)
    return header.unit_bytes == 1 ? StringsIn<char>(data, header)
                                  : StringsIn<char32_t>(data, header);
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
  const Strings strings = StringsAt(view.data, IsString(view.type) ? view.size : 0);
  size_t width = 1;
  for (const std::string_view text : strings) width = std::max(width, text.size());
  const std::string code = IsString(view.type) ? Cat("|S", width)
                                               : Cat(SizeOf(view.type) == 1 ? "|" : "<",
                                                     kCodes[static_cast<size_t>(view.type)]);
  std::string dict = Cat("{'descr': '", code, "', 'fortran_order': False, 'shape': (");
  for (const int64_t dim : view.shape) dict += Cat(dim, ", ");
  dict += "), }";
  // The data starts at a multiple of 64.
  constexpr int64_t kPrefix = kMagic.size() + 4;
  dict.resize(RoundUp(kPrefix + std::ssize(dict) + 1, 64) - kPrefix, ' ');
  dict.back() = '\n';
  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(dict.size() % 256), static_cast<char>(dict.size() / 256)};
  bytes += dict;
  if (IsString(view.type)) {
    bytes += Padded(strings, width);
  } else {
    bytes.append(static_cast<const char*>(view.data), view.size * SizeOf(view.type));
  }
  return WriteWholeFile(path, bytes);
}

}  // namespace infer::cli
