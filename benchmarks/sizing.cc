// sizing MODEL NAME=SIZE...: times the sizing of a model's open plan for lengths that it has not
// met. Each named dimension gets a number, N or N+NUMBER, where N goes from 2 to 511.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "plan/open_plan.h"
#include "runtime/model_data.h"
#include "tests/support/allocation_counter.h"

namespace infer::benchmarks {
namespace {

constexpr int64_t kLongest = 512;

struct Size {
  bool has_length;
  int64_t added;
};

absl::StatusOr<std::vector<Fact>> InputsFor(const ModelData& model,
                                            const std::map<std::string, Size>& sizes,
                                            int64_t length) {
  std::vector<Fact> facts;
  for (const ValueId id : model.program.stages[0].inputs) {
    const auto index = std::ranges::find(model.program.inputs, id) - model.program.inputs.begin();
    const PortInfo& port = model.inputs.all()[index];
    Fact& fact = facts.emplace_back(model.program.registers[id]);
    for (int axis = 0; axis < fact.rank(); ++axis) {
      if (fact.shape[axis] != kUnknownDim) continue;
      const auto size = sizes.find(port.dim_names.empty() ? "" : port.dim_names[axis]);
      if (size == sizes.end())
        return Invalid("axis ", axis, " of input '", port.name, "' has no size");
      fact.shape[axis] = size->second.added + (size->second.has_length ? length : 0);
    }
  }
  return facts;
}

absl::Status TimeSizing(const std::string& path, std::span<char*> words) {
  std::map<std::string, Size> sizes;
  for (const std::string word : words) {
    const std::string size = word.substr(word.rfind('=') + 1);
    const bool has_length = size.starts_with('N');
    sizes[word.substr(0, word.rfind('='))] = {
        has_length, size == "N" ? 0 : std::stoll(size.substr(has_length ? 1 : 0))};
  }
  INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(path));
  const ModelData& data = ModelData::Of(model);
  if (data.program.stages.size() != 1) return Unsupported("the model has several stages");
  INFER_ASSIGN_OR_RETURN(KernelChooser chooser, KernelChooser::Create({}));
  INFER_ASSIGN_OR_RETURN(const Cpu cpu, Cpu::Detect());
  Target target = {std::move(chooser), data.store.get(), data.limits, cpu};

  using Clock = std::chrono::steady_clock;
  const auto microseconds_since = [](Clock::time_point start) {
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> example, InputsFor(data, sizes, kLongest));
  const Clock::time_point start = Clock::now();
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<OpenPlan> open,
                         OpenPlan::Create(target, data.program.stages[0], example));
  const double planning = microseconds_since(start);
  if (open == nullptr) return Invalid("no size is open");

  std::vector<int64_t> lengths(kLongest - 2);
  std::iota(lengths.begin(), lengths.end(), 2);
  std::ranges::shuffle(lengths, std::mt19937());
  std::vector<double> times;
  int64_t allocated = 0;
  for (const int64_t length : lengths) {
    INFER_ASSIGN_OR_RETURN(const std::vector<Fact> inputs, InputsFor(data, sizes, length));
    const test::AllocationCounter allocations;
    const Clock::time_point before = Clock::now();
    INFER_ASSIGN_OR_RETURN(const bool fits, open->Resize([&](size_t i) {
      return GivenInput{&inputs[i].shape, nullptr};
    }));
    const double time = microseconds_since(before);
    allocated += allocations.count();
    times.push_back(time);
    if (!fits) return Unsupported("a length of ", length, " needs another plan");
  }
  std::ranges::sort(times);
  std::cout << open->plan().steps().size() << " steps, planned in " << planning / 1000 << " ms\n"
            << times.size() << " new lengths: median " << times[times.size() / 2] << " us, p99 "
            << times[times.size() * 99 / 100] << " us, " << allocated << " allocations\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace infer::benchmarks

int main(int argc, char** argv) {
  const absl::Status status =
      argc < 2 ? infer::Invalid("usage: sizing MODEL NAME=SIZE...") : infer::Guarded([&] {
        return infer::benchmarks::TimeSizing(argv[1], std::span(argv + 2, argc - 2));
      });
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
