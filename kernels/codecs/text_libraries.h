#ifndef INFER_KERNELS_CODECS_TEXT_LIBRARIES_H_
#define INFER_KERNELS_CODECS_TEXT_LIBRARIES_H_

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

// What FarmHash and libunistring do for strings. Each is loaded on first use.
namespace infer::codecs {

absl::StatusOr<uint64_t> Fingerprint(std::string_view bytes);

// By Unicode's full rules, for no language in particular.
absl::Status ChangeCase(std::string& text, bool upper);
// By its simple rules, one character to one. Bytes that are no character stay.
absl::Status ChangeCaseOfEach(std::string& text, bool upper);

}  // namespace infer::codecs

#endif  // INFER_KERNELS_CODECS_TEXT_LIBRARIES_H_
