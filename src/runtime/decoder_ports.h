#ifndef INFER_SRC_RUNTIME_DECODER_PORTS_H_
#define INFER_SRC_RUNTIME_DECODER_PORTS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "infer/port.h"

namespace infer {

// What a decoder's ports are for, as their names tell.
struct DecoderPorts {
  enum class Role : uint8_t {
    kTokens,
    kMask,
    kPositions,
    kUseCache,      // Chooses a branch of a merged file.
    kLogitsWanted,  // For how many of the last tokens.
    kCache,
    kEncoderCache,  // The keys or values of the encoder's states, which the other branch gives.
    kFed
  };
  struct Input {
    Role role = Role::kFed;
    int present = -1;  // For a cache, the output with its next value.
  };

  // The error says why the model is no decoder.
  static absl::StatusOr<DecoderPorts> Find(std::span<const PortInfo> inputs,
                                           std::span<const PortInfo> outputs);
  bool Has(Role role) const;

  std::vector<Input> inputs;
  int logits = -1;
};

// Whether some output is the next value of a cache.
bool HasCache(std::span<const PortInfo> inputs, std::span<const PortInfo> outputs);

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_DECODER_PORTS_H_
