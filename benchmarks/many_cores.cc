// many_cores MODEL CORES [LENGTH]: models a machine that is not at hand. It times each chunk of the
// plan for that many cores, one after another, and replays them as the workers would share them. An
// unknown first dimension is 1, any other is LENGTH, and the inputs are zeros.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "kernels/row_kernel.h"
#include "plan/lowering.h"
#include "plan/specialize.h"
#include "platform/float_mode.h"
#include "platform/thread_pool.h"
#include "platform/worker_group.h"
#include "runtime/model_data.h"

namespace infer::benchmarks {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kRecordings = 15;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Each seat starts with its own run of chunks, and one that runs out takes from the fullest.
double Replay(const std::vector<double>& seconds, int64_t cores) {
  const int64_t seats = std::min(cores, std::ssize(seconds));
  std::vector<Interval> left(seats);
  for (int64_t seat = 0; seat < seats; ++seat) left[seat] = Share(std::ssize(seconds), seats, seat);
  std::vector<double> clocks(seats);
  for (size_t done = 0; done < seconds.size(); ++done) {
    const auto seat = std::ranges::min_element(clocks) - clocks.begin();
    clocks[seat] +=
        seconds[left[seat].size() > 0 ? left[seat].begin++
                                      : --std::ranges::max_element(left, {}, &Interval::size)->end];
  }
  return std::ranges::max(clocks);
}

// A plan with its memory, and the least time that each of its chunks has taken.
class Recording {
 public:
  static absl::StatusOr<Recording> Of(const ModelData& data, int cores, int64_t length) {
    std::vector<Fact> facts;
    for (const ValueId id : data.program.stages[0].inputs) {
      Shape& shape = facts.emplace_back(data.program.registers[id]).shape;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] == kUnknownDim) shape[axis] = axis == 0 ? 1 : length;
      }
    }
    INFER_ASSIGN_OR_RETURN(KernelChooser chooser, KernelChooser::Create({}));
    INFER_ASSIGN_OR_RETURN(Cpu cpu, Cpu::Detect());
    cpu.cores = cores;
    Target target = {std::move(chooser), data.store.get(), data.limits, cpu};
    INFER_ASSIGN_OR_RETURN(const Graph graph,
                           SpecializeFor(target, data.program.stages[0].graph, facts));
    Recording made;
    made.cores_ = cores;
    INFER_ASSIGN_OR_RETURN(made.plan_, Lower(graph, target));
    const auto arena = static_cast<int64_t>(made.plan_->arena_bytes(cores));
    facts.insert(facts.begin(), Fact::Of(ElementType::kU8, {arena}));
    facts.insert(facts.end(), made.plan_->outputs().begin(), made.plan_->outputs().end());
    for (const Fact& fact : facts) {
      INFER_ASSIGN_OR_RETURN(made.memory_.emplace_back(), Tensor::Allocate(fact.type, fact.shape));
      made.slots_.push_back(std::memset(made.memory_.back().mutable_data(), 0, fact.bytes()));
    }
    for (const Step& step : made.plan_->steps()) {
      for (const int64_t chunks : step.kernel->traits().chunks)
        made.phases_.push_back({step.kernel->traits().name, std::vector(chunks, HUGE_VAL)});
    }
    return made;
  }

  absl::Status Record() {
    const std::vector<Call> calls = plan_->Calls(slots_.data());
    auto phase = phases_.begin();
    for (size_t step = 0; step < calls.size(); ++step) {
      Kernel& kernel = *plan_->steps()[step].kernel;
      for (int index = 0; index < kernel.traits().chunks.rank(); ++index, ++phase) {
        const int64_t seats = std::min(cores_, std::ssize(phase->seconds));
        for (int64_t seat = 0; seat < seats; ++seat) {
          const Interval own = Share(std::ssize(phase->seconds), seats, seat);
          Call call = calls[step];
          for (int64_t chunk = own.begin; chunk < own.end; ++chunk, call.continues = true) {
            const Clock::time_point start = Clock::now();
            INFER_RETURN_IF_ERROR(kernel.Run(call, index, chunk));
            phase->seconds[chunk] = std::min(phase->seconds[chunk], SecondsSince(start));
          }
        }
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<double> TimeOn(WorkerGroup& workers) {
    const Clock::time_point start = Clock::now();
    INFER_RETURN_IF_ERROR(plan_->Run(slots_.data(), workers, {}));
    workers.Dismiss();
    return SecondsSince(start);
  }

  // A barrier takes as long as one of two threads for each doubling of them.
  double Modelled(double barrier, std::map<std::string, double>* idle = nullptr) const {
    double total = 0;
    for (const auto& [name, seconds] : phases_) {
      const double seats =
          std::min(static_cast<double>(cores_), static_cast<double>(seconds.size()));
      const double time = Replay(seconds, cores_) + barrier * std::log2(seats);
      total += time;
      if (idle != nullptr)
        (*idle)[name] +=
            time - std::reduce(seconds.begin(), seconds.end()) / static_cast<double>(cores_);
    }
    return total;
  }

 private:
  struct Phase {
    std::string name;
    std::vector<double> seconds;
  };

  int64_t cores_ = 1;
  std::unique_ptr<Plan> plan_;
  std::vector<Tensor> memory_;
  std::vector<void*> slots_;
  std::vector<Phase> phases_;
};

// The median time of a job whose two chunks each wait for the other to start.
double TimeBarrier(WorkerGroup& workers) {
  std::vector<double> times(2001);
  for (double& time : times) {
    std::atomic<int> started = 0;
    const Clock::time_point start = Clock::now();
    workers.ParallelFor(2, [&](int /*seat*/, int64_t /*chunk*/, bool /*continues*/) {
      for (++started; started < 2 && SecondsSince(start) < 1e-3;) {
      }
    });
    time = SecondsSince(start);
  }
  workers.Dismiss();
  std::ranges::sort(times);
  return times[times.size() / 2];
}

absl::Status Report(const std::string& path, int cores, int64_t length) {
  INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(path));
  const ModelData& data = ModelData::Of(model);
  if (data.program.stages.size() != 1) return Unsupported("the model has several stages");
  if (cores < 1) return Invalid("there must be a core");
  const ScopedFloatMode float_mode;
  ThreadPool::Get().DetectBudget();
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<WorkerGroup> pair, WorkerGroup::Create(2, false));
  INFER_RETURN_IF_ERROR(pair->Staff());
  const double barrier = TimeBarrier(*pair);
  INFER_ASSIGN_OR_RETURN(Recording one, Recording::Of(data, 1, length));
  INFER_ASSIGN_OR_RETURN(Recording two, Recording::Of(data, 2, length));
  INFER_ASSIGN_OR_RETURN(Recording many, Recording::Of(data, cores, length));
  double on_two = HUGE_VAL;
  for (int round = 0; round < kRecordings; ++round) {
    for (Recording* recording : {&one, &many, &two}) INFER_RETURN_IF_ERROR(recording->Record());
    INFER_ASSIGN_OR_RETURN(const double seconds, two.TimeOn(*pair));
    on_two = std::min(on_two, seconds);
  }
  const double alone = one.Modelled(0);
  std::map<std::string, double> idle;
  const double modelled = many.Modelled(barrier, &idle);
  std::cout << absl::StrFormat(
      "one core: %.2f ms; a barrier of two: %.2f us\n"
      "speed-up on 2 cores: %.2f modelled, %.2f measured\n"
      "speed-up on %d cores: %.1f modelled\nof that time, cores wait in\n",
      alone * 1e3, barrier * 1e6, alone / two.Modelled(barrier), alone / on_two, cores,
      alone / modelled);
  for (const auto& [name, seconds] : idle) {
    if (seconds > modelled / 200)
      std::cout << absl::StrFormat("%6.1f%%  %s\n", 100 * seconds / modelled, name);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace infer::benchmarks

int main(int argc, char** argv) {
  const absl::Status status =
      argc < 3 ? infer::Invalid("usage: many_cores MODEL CORES [LENGTH]") : infer::Guarded([&] {
        return infer::benchmarks::Report(argv[1], std::stoi(argv[2]),
                                         argc > 3 ? std::stoll(argv[3]) : 1);
      });
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
