#include "kernels/codecs/text_libraries.h"

#include <cstdlib>
#include <memory>
#include <utility>

#include "kernels/codecs/optional_library.h"

// The functions are declared here, as C++ mangles the one, and the others' headers may inline them.
namespace infer::codecs {
namespace {

template <typename Function>
Function* Import(Imports& imports, const char* symbol) {
  return reinterpret_cast<Function*>(imports.Find(symbol));
}

struct FarmHash {
  using Hash = uint64_t(const char* bytes, size_t size);

  Imports imports;
  Hash* fingerprint = Import<Hash>(imports, "_ZN4util13Fingerprint64EPKcm");
};

struct Unistring {
  using Map = char*(const char* text, size_t size, const char* language, const void* form,
                    char* buffer, size_t* result_size);
  using MapOne = uint32_t(uint32_t point);
  using Decode = int(uint32_t* point, const char* text, size_t size);
  using Encode = int(char* text, uint32_t point, ptrdiff_t room);

  Imports imports;
  Map* lower = Import<Map>(imports, "u8_tolower");
  Map* upper = Import<Map>(imports, "u8_toupper");
  MapOne* lower_one = Import<MapOne>(imports, "uc_tolower");
  MapOne* upper_one = Import<MapOne>(imports, "uc_toupper");
  Decode* decode = Import<Decode>(imports, "u8_mbtouc");
  Encode* encode = Import<Encode>(imports, "u8_uctomb");
};

absl::StatusOr<const FarmHash*> LoadFarmHash() {
#ifdef INFER_FARMHASH_FILE
  return Loaded<FarmHash>(INFER_FARMHASH_FILE, "libfarmhash-dev");
#else
  return BuiltWithout("libfarmhash-dev");
#endif
}

absl::StatusOr<const Unistring*> LoadUnistring() {
#ifdef INFER_UNISTRING_FILE
  return Loaded<Unistring>(INFER_UNISTRING_FILE, "libunistring-dev");
#else
  return BuiltWithout("libunistring-dev");
#endif
}

}  // namespace

absl::StatusOr<uint64_t> Fingerprint(std::string_view bytes) {
  INFER_ASSIGN_OR_RETURN(const FarmHash* library, LoadFarmHash());
  return library->fingerprint(bytes.data(), bytes.size());
}

absl::Status ChangeCase(std::string& text, bool upper) {
  INFER_ASSIGN_OR_RETURN(const Unistring* library, LoadUnistring());
  size_t size = 0;
  const std::unique_ptr<char, void (*)(void*)> changed(
      (upper ? library->upper : library->lower)(text.data(), text.size(), nullptr, nullptr, nullptr,
                                                &size),
      std::free);
  if (changed == nullptr) return Exhausted("out of memory for a string of ", text.size(), " bytes");
  text.assign(changed.get(), size);
  return absl::OkStatus();
}

absl::Status ChangeCaseOfEach(std::string& text, bool upper) {
  INFER_ASSIGN_OR_RETURN(const Unistring* library, LoadUnistring());
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    uint32_t point = 0;
    const std::string_view own = rest.substr(0, library->decode(&point, rest.data(), rest.size()));
    rest.remove_prefix(own.size());
    const uint32_t changed = (upper ? library->upper_one : library->lower_one)(point);
    char bytes[4];
    result += changed == point
                  ? own
                  : std::string_view(bytes, library->encode(bytes, changed, sizeof(bytes)));
  }
  text = std::move(result);
  return absl::OkStatus();
}

absl::StatusOr<int32_t> TakeCodePoint(std::string_view& text) {
  INFER_ASSIGN_OR_RETURN(const Unistring* library, LoadUnistring());
  uint32_t point = 0;
  const bool is_replacement = text.starts_with("\ufffd");
  text.remove_prefix(library->decode(&point, text.data(), text.size()));
  return point == U'\ufffd' && !is_replacement ? -1 : static_cast<int32_t>(point);
}

absl::StatusOr<std::string> Encoded(int32_t code_point) {
  INFER_ASSIGN_OR_RETURN(const Unistring* library, LoadUnistring());
  char bytes[4];
  const int size = library->encode(bytes, code_point, sizeof(bytes));
  if (size < 0) return Invalid(code_point, " is no code point of Unicode");
  return std::string(bytes, size);
}

}  // namespace infer::codecs
