#include "kernels/chain.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/buffer.h"

namespace infer {
namespace {

constexpr size_t kMostStages = 8;

using Stages = std::span<const RowKernel* const>;
using StageRows = std::array<Interval, kMostStages>;
using StageCounts = std::array<int64_t, kMostStages>;

// The rows of each stage's result that lead to the rows `last` of the last one's.
StageRows RowsFor(Stages stages, Interval last) {
  StageRows rows = {};
  rows[stages.size() - 1] = stages.back()->Align(last);
  for (size_t i = stages.size() - 1; i > 0; --i) {
    const Interval needed = stages[i]->InputRows(rows[i]);
    if (needed.size() <= 0) break;
    rows[i - 1] = stages[i - 1]->Align(needed);
  }
  return rows;
}

// The same for a band that is clear of the first image's top, so that it shows the overlaps.
StageRows TypicalRows(Stages stages, int64_t band) {
  const int64_t count = stages.back()->rows().out_count;
  const int64_t begin = std::min((count - band) / 2, std::max<int64_t>(band, 4));
  return RowsFor(stages, {begin, begin + band});
}

int64_t BufferBytes(Stages stages, int64_t band) {
  const StageRows rows = TypicalRows(stages, band);
  int64_t elements = 0;
  for (size_t i = 0; i + 1 < stages.size(); ++i)
    elements += rows[i].size() * stages[i]->rows().out_size;
  return elements * int64_t{sizeof(float)};
}

// The rows of the last stage in one band: enough for every stage to be efficient, and then as many
// as keep the buffers in a small part of the second-level cache.
int64_t BandRows(Stages stages, const Cpu& cpu) {
  const int64_t count = stages.back()->rows().out_count;
  int64_t band = 1;
  for (const RowKernel* stage : stages) {
    const double ratio = static_cast<double>(count) / static_cast<double>(stage->rows().out_count);
    band = std::max(
        band, static_cast<int64_t>(static_cast<double>(stage->rows().efficient_count) * ratio));
  }
  band = std::min(band, count);
  while (2 * band <= count && BufferBytes(stages, 2 * band) <= cpu.l2 / 4) band *= 2;
  return band;
}

class Chain final : public Kernel {
 public:
  Chain(std::vector<std::unique_ptr<RowKernel>> stages, const Cpu& cpu)
      : owned_(std::move(stages)) {
    for (const auto& stage : owned_) stages_.push_back(stage.get());
    for (size_t i = 1; i < owned_.size(); ++i) {
      if (owned_[i]->rows().rounds_to_bf16 && owned_[i - 1]->WriteBf16()) owned_[i]->ReadBf16();
    }
    const Traits& last = stages_.back()->traits();
    const int64_t count = stages_.back()->rows().out_count;
    traits_ = {.chunks = last.chunks, .workspace_bytes = last.workspace_bytes};
    traits_.chunks[0] = std::min(count, RoundUp(CeilDiv(count, BandRows(stages_, cpu)), cpu.cores));

    size_t shared_bytes = 0;
    for (const RowKernel* stage : stages_) {
      traits_.name += (traits_.name.empty() ? "" : " > ") + stage->traits().name;
      traits_.flops += stage->traits().flops;
      shared_bytes = std::max(shared_bytes, stage->traits().scratch_bytes);
    }
    StageCounts most = {};
    for (int64_t chunk = 0; chunk < traits_.chunks[0]; ++chunk) {
      if (RowsOf(chunk).size() == 0) continue;
      const StageRows rows = RowsFor(stages_, RowsOf(chunk));
      for (size_t i = 0; i < stages_.size(); ++i) most[i] = std::max(most[i], rows[i].size());
    }
    // The scratch holds the stages' own, then which rows each buffer has, then the buffers.
    held_offset_ = RoundUp(static_cast<int64_t>(shared_bytes), kBufferAlignment);
    int64_t offset = held_offset_ + RoundUp(sizeof(StageRows), kBufferAlignment);
    for (size_t i = 0; i + 1 < stages_.size(); ++i) {
      buffer_offsets_[i] = offset;
      if (stages_[i + 1]->rows().reads_ring && !stages_[i]->rows().aligns) rings_[i] = most[i];
      offset +=
          RoundUp(most[i] * stages_[i]->rows().out_size * int64_t{sizeof(float)}, kBufferAlignment);
    }
    traits_.scratch_bytes = offset;
    // The last stage may overwrite its residual, but not the chain's operand, which bands share.
    const size_t shift = (stages_.size() - 1) * kMinCallInputs;
    traits_.in_place = shift < 32 ? (last.in_place & ~1U) << shift : 0;
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    if (phase > 0) return owned_.back()->Run(CallOf(call, stages_.size() - 1), phase, chunk);
    if (!call.continues) Held(call) = {};
    if (const Interval rows = RowsOf(chunk); rows.size() > 0) {
      Compute(call, stages_.size() - 1, rows,
              call.out() + rows.begin * stages_.back()->rows().out_size);
    }
    return absl::OkStatus();
  }

 private:
  Interval RowsOf(int64_t chunk) const {
    const int64_t count = stages_.back()->rows().out_count;
    const auto align = [&](int64_t row) {
      return row < count ? stages_.back()->Align({row, row + 1}).begin : count;
    };
    const Interval rows = Share(count, traits_.chunks[0], chunk);
    return {align(rows.begin), align(rows.end)};
  }

  static Call CallOf(Call call, size_t stage) {
    call.inputs += stage * kMinCallInputs;
    return call;
  }
  StageRows& Held(const Call& call) const {
    return *reinterpret_cast<StageRows*>(call.scratch + held_offset_);
  }
  float* BufferOf(const Call& call, size_t stage) const {
    return reinterpret_cast<float*>(call.scratch + buffer_offsets_[stage]);
  }

  void Compute(const Call& call, size_t stage, Interval rows, float* out) const {
    Band band = {rows, call.in(0), 0, out};
    if (stage > 0) {
      Supply(call, stage - 1, stages_[stage]->InputRows(rows));
      band.in = BufferOf(call, stage - 1);
      band.ring = rings_[stage - 1];
      band.in_first = band.ring > 0 ? 0 : Held(call)[stage - 1].begin;
    }
    stages_[stage]->ComputeRows(CallOf(call, stage), band);
  }

  // Has the stage's buffer hold `rows`, keeping those that the band before left in it.
  void Supply(const Call& call, size_t stage, Interval rows) const {
    Interval& held = Held(call)[stage];
    if (rows.size() <= 0 || (held.begin <= rows.begin && rows.end <= held.end)) return;
    rows = stages_[stage]->Align(rows);
    const int64_t size = stages_[stage]->rows().out_size;
    const int64_t kept = held.begin <= rows.begin ? std::max<int64_t>(held.end - rows.begin, 0) : 0;
    float* buffer = BufferOf(call, stage);
    if (const int64_t ring = rings_[stage]; ring > 0) {
      held = rows;
      for (int64_t row = rows.begin + kept; row < rows.end;) {
        const int64_t end = std::min(rows.end, RoundUp(row + 1, ring));
        Compute(call, stage, {row, end}, buffer + row % ring * size);
        row = end;
      }
      return;
    }
    if (kept > 0)
      std::memmove(buffer, buffer + (rows.begin - held.begin) * size, kept * size * sizeof(float));
    held = rows;
    Compute(call, stage, {rows.begin + kept, rows.end}, buffer + kept * size);
  }

  std::vector<std::unique_ptr<RowKernel>> owned_;
  std::vector<const RowKernel*> stages_;
  int64_t held_offset_ = 0;
  StageCounts buffer_offsets_ = {};
  StageCounts rings_ = {};  // The rows of each buffer that is a ring, and so is never shifted.
};

// The share of the work that is done twice because each thread starts with empty buffers.
double RepeatedShare(Stages stages, const Cpu& cpu) {
  const auto count = static_cast<double>(stages.back()->rows().out_count);
  const StageRows rows = TypicalRows(stages, 1);
  const auto last = static_cast<double>(rows[stages.size() - 1].size());
  double total = 1;
  double repeated = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    const double needed =
        static_cast<double>(rows[i].size()) / static_cast<double>(stages[i]->rows().out_count);
    total += stages[i]->traits().flops;
    repeated += (needed - last / count) * stages[i]->traits().flops * (cpu.cores - 1);
  }
  return repeated / total;
}

bool IsWorthChaining(Stages stages, const Cpu& cpu) {
  if (stages.size() > kMostStages) return false;
  const int64_t cache = cpu.l2;
  int64_t weights = stages.front()->rows().weight_bytes;
  for (size_t i = 1; i < stages.size(); ++i) {
    const RowKernel::Rows& from = stages[i - 1]->rows();
    const RowKernel::Rows& to = stages[i]->rows();
    if (from.out_count == 0 || to.out_count == 0 || from.out_count != to.in_count ||
        from.out_size != to.in_size || stages[i - 1]->traits().chunks.size() > 1) {
      return false;
    }
    // A small tensor stays in the cache anyway, but between steps it may have to change cores.
    const bool small = from.out_count * from.out_size * int64_t{sizeof(float)} <
                       cache * (cpu.cores > 1 ? 1 : 2) / 5;
    if (small && !from.converts && !to.converts) return false;
    weights += to.weight_bytes;
  }
  return stages.back()->rows().out_count >= cpu.cores &&
         weights + BufferBytes(stages, BandRows(stages, cpu)) <= cache * 5 / 8 &&
         RepeatedShare(stages, cpu) < 0.15;
}

}  // namespace

std::vector<Interval> ChooseChains(Stages stages, const Cpu& cpu) {
  // For the first n stages: the most elements that need not be stored, and where the last chain
  // starts.
  std::vector<std::pair<int64_t, int64_t>> best(stages.size() + 1);
  for (int64_t end = 1; end <= std::ssize(stages); ++end) {
    best[end] = {best[end - 1].first, end - 1};
    int64_t saved = 0;
    for (int64_t begin = end - 2;
         begin >= 0 && IsWorthChaining(stages.subspan(begin, end - begin), cpu); --begin) {
      saved += stages[begin]->rows().out_count * stages[begin]->rows().out_size;
      best[end] = std::max(best[end], {best[begin].first + saved, begin});
    }
  }
  std::vector<Interval> chains;
  for (int64_t end = std::ssize(stages); end > 0; end = best[end].second) {
    if (best[end].second + 1 < end) chains.push_back({best[end].second, end});
  }
  return chains;
}

std::unique_ptr<Kernel> MakeChain(std::vector<std::unique_ptr<RowKernel>> stages, const Cpu& cpu) {
  return std::make_unique<Chain>(std::move(stages), cpu);
}

}  // namespace infer
