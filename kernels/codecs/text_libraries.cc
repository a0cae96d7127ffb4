#include "kernels/codecs/text_libraries.h"

#include <cstdlib>
#include <memory>
#include <utility>

#include "kernels/codecs/optional_library.h"
#include "kernels/codecs/utf8.h"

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

  Imports imports;
  Map* lower = Import<Map>(imports, "u8_tolower");
  Map* upper = Import<Map>(imports, "u8_toupper");
  MapOne* lower_one = Import<MapOne>(imports, "uc_tolower");
  MapOne* upper_one = Import<MapOne>(imports, "uc_toupper");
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
    const std::string_view before = rest;
    const int32_t point = TakeCodePoint(rest);
    const auto change = upper ? library->upper_one : library->lower_one;
    if (point < 0 || !AppendCodePoint(static_cast<int32_t>(change(point)), result))
      result += before.substr(0, before.size() - rest.size());
  }
  text = std::move(result);
  return absl::OkStatus();
}

}  // namespace infer::codecs
