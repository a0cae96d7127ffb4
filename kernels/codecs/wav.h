#ifndef INFER_KERNELS_CODECS_WAV_H_
#define INFER_KERNELS_CODECS_WAV_H_

#include <absl/status/statusor.h>

#include <cstdint>
#include <string_view>

namespace infer::codecs {

struct Wav {
  std::string_view samples;  // Whole frames of 16-bit PCM.
  int64_t channels = 0;
  int64_t rate = 0;
};

absl::StatusOr<Wav> ParseWav(std::string_view file);

}  // namespace infer::codecs

#endif  // INFER_KERNELS_CODECS_WAV_H_
