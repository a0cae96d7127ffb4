#include "import/kit/op_census.h"

#include "base/errors.h"

namespace infer {

void OpCensus::Add(std::string_view op, std::string_view node, bool supported) {
  auto found = entries_.find(op);
  if (found == entries_.end()) found = entries_.emplace(op, Entry()).first;
  Entry& entry = found->second;
  ++entry.count;
  if (entry.supported && !supported) entry = {entry.count, false, std::string(node)};
}

std::string OpCensus::UnsupportedList() const {
  std::string list;
  for (const auto& [name, entry] : entries_) {
    if (entry.supported) continue;
    list += Cat(list.empty() ? "" : ", ", name, " (node '", entry.node, "'");
    list += entry.count > 1 ? Cat(" and ", entry.count - 1, " more)") : ")";
  }
  return list;
}

absl::Status OpCensus::Check() const {
  const std::string list = UnsupportedList();
  if (list.empty()) return absl::OkStatus();
  return Unsupported(
      "unsupported ops: ", list,
      ". LoadOptions can supply them (custom_ops) or cut them off (inputs, outputs)");
}

std::vector<ModelSummary::OpCount> OpCensus::Counts() const {
  std::vector<ModelSummary::OpCount> counts;
  counts.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) counts.push_back({name, entry.count, entry.supported});
  return counts;
}

const CustomOp* FindCustomOp(const LoadOptions& options, std::string_view domain,
                             std::string_view name) {
  for (const CustomOp& op : options.custom_ops) {
    if (op.domain == domain && op.name == name) return &op;
  }
  return nullptr;
}

}  // namespace infer
