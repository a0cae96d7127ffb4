#include "runtime/decoder_ports.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"

namespace infer {
namespace {

using enum DecoderPorts::Role;
using Positions = std::map<std::string, int, std::less<>>;

constexpr std::pair<std::string_view, DecoderPorts::Role> kRoles[] = {
    {"input_ids", kTokens},
    {"decoder_input_ids", kTokens},
    {"attention_mask", kMask},
    {"decoder_attention_mask", kMask},
    {"position_ids", kPositions},
    {"cache_position", kPositions},
    {"use_cache_branch", kUseCache},
    {"num_logits_to_keep", kLogitsWanted},
    {"logits_to_keep", kLogitsWanted},
};

Positions PositionsOf(std::span<const PortInfo> ports) {
  Positions positions;
  for (const PortInfo& port : ports) positions.emplace(port.name, positions.size());
  return positions;
}

// Or -1.
int PresentOf(std::string_view input, const Positions& outputs) {
  for (const std::string_view past : {"past_key_values", "past"}) {
    if (!input.starts_with(past)) continue;
    const auto found = outputs.find(Cat("present", input.substr(past.size())));
    if (found != outputs.end()) return found->second;
  }
  return -1;
}

std::string ListOf(std::span<const PortInfo> ports) {
  constexpr size_t kMostListed = 6;
  std::string list;
  for (const PortInfo& port : ports.first(std::min(ports.size(), kMostListed)))
    list += Cat(list.empty() ? "'" : ", '", port.name, "'");
  return ports.size() > kMostListed ? list + " and more" : list;
}

}  // namespace

absl::StatusOr<DecoderPorts> DecoderPorts::Find(std::span<const PortInfo> inputs,
                                                std::span<const PortInfo> outputs) {
  const Positions named = PositionsOf(inputs);
  const Positions results = PositionsOf(outputs);
  // With both, the plain names are the encoder's.
  const bool has_encoder = named.contains("input_ids") && named.contains("decoder_input_ids");
  DecoderPorts ports;
  for (const PortInfo& port : inputs) {
    Input& input = ports.inputs.emplace_back(Input{kFed, PresentOf(port.name, results)});
    const auto* known =
        std::ranges::find(kRoles, port.name, [](const auto& role) { return role.first; });
    if (known != std::end(kRoles) &&
        !(has_encoder && (port.name == "input_ids" || port.name == "attention_mask"))) {
      input.role = known->second;
    } else if (input.present >= 0) {
      const bool is_encoders = port.name.find("encoder") != std::string::npos ||
                               port.name.find("cross") != std::string::npos;
      input.role = !is_encoders                         ? kCache
                   : named.contains("use_cache_branch") ? kEncoderCache
                                                        : kFed;
    }
    if (port.name == "token_type_ids")
      return Invalid("it has 'token_type_ids', as an encoder does");
    if (input.role == kTokens && !IsInteger(port.type))
      return Invalid("its input '", port.name, "' is ", port.type, ", and tokens are integers");
  }
  if (!ports.Has(kTokens))
    return Invalid("it has no input 'input_ids' for tokens, only ",
                   inputs.empty() ? "constants" : ListOf(inputs));
  const auto logits = results.find("logits");
  if (logits == results.end()) return Invalid("it has no output 'logits', only ", ListOf(outputs));
  ports.logits = logits->second;
  return ports;
}

bool DecoderPorts::Has(Role role) const {
  return std::ranges::count(inputs, role, &Input::role) > 0;
}

bool HasCache(std::span<const PortInfo> inputs, std::span<const PortInfo> outputs) {
  const Positions results = PositionsOf(outputs);
  return std::ranges::any_of(
      inputs, [&](const PortInfo& port) { return PresentOf(port.name, results) >= 0; });
}

}  // namespace infer
