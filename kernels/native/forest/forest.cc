// A forest that sums its votes. Groups of trees stay in the cache while a block of rows passes.
#include "ops/reduction/forest.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <span>

#include "kernels/interruption.h"
#include "kernels/native/factories.h"
#include "kernels/native/forest/flat_trees.h"
#include "kernels/native/partition.h"
#include "kernels/regions.h"
#include "kernels/row_kernel.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

class ForestKernel final : public Kernel {
 public:
  ForestKernel(const KernelRequest& request, std::shared_ptr<const FlatTrees> trees)
      : trees_(std::move(trees)),
        rows_(request.in[0].dim(0)),
        features_(request.in[0].dim(1)),
        targets_(request.out[0].dim(1)),
        slots_(std::ssize(trees_->slots)),
        block_(std::clamp<int64_t>(request.cpu.l1 / 2 / (4 * slots_ + 8 * targets_), 8, 256)) {
    const double steps =
        std::accumulate(trees_->depths.begin(), trees_->depths.end(), 0.0) * kTogether;
    traits_.name = "forest";
    traits_.cycles =
        (2 * steps + static_cast<double>(slots_ + targets_)) * static_cast<double>(rows_);
    // Each block of rows reads all the trees anew.
    traits_.chunks = {ChunksFor(traits_.cycles, CeilDiv(rows_, kFewestRows), request.cpu)};
    keys_ = AddRegion<Key>(traits_.scratch_bytes, std::min(block_, rows_) * slots_);
    sums_ = AddRegion<double>(traits_.scratch_bytes, std::min(block_, rows_) * targets_);
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Interval rows = Share(rows_, traits_.chunks[0], chunk);
    Key* keys = keys_.In(call.scratch);
    double* sums = sums_.In(call.scratch);
    const FlatTrees::Slot* slots = trees_->slots.data();
    for (int64_t first = rows.begin; first < rows.end; first += block_) {
      const int64_t count = std::min(block_, rows.end - first);
      for (int64_t row = 0; row < count; ++row) {
        const float* x = call.in(0) + (first + row) * features_;
        Key* to = keys + row * slots_;
        to[0] = FlatTrees::kLeastKey;
        for (int64_t i = 1; i < slots_; ++i)
          to[i] = FlatTrees::KeyOf(x[slots[i].feature], slots[i].of_nan);
      }
      std::fill_n(sums, count * targets_, 0);
      for (size_t group = 0; group < trees_->depths.size(); ++group) {
        const auto walk = [&](const auto* nodes) {
          for (int64_t row = 0; row < count; ++row)
            Walk(nodes, group, keys + row * slots_, sums + row * targets_);
        };
        trees_->nodes.empty() ? walk(trees_->small_nodes.data()) : walk(trees_->nodes.data());
        Interruption::Report(16 * count * (trees_->depths[group] + trees_->votes_each + 1));
      }
      std::copy_n(sums, count * targets_, call.out() + first * targets_);
    }
    return absl::OkStatus();
  }

 private:
  using Key = FlatTrees::Key;
  static constexpr int kTogether = FlatTrees::kTogether;
  static constexpr int64_t kFewestRows = 32;

  template <typename Node>
  void Walk(const Node* nodes, size_t group, const Key* keys, double* sums) const {
    const FlatTrees& trees = *trees_;
    size_t at[kTogether];
#pragma GCC unroll 16
    for (int i = 0; i < kTogether; ++i) at[i] = trees.roots[group * kTogether + i];
    for (int32_t left = trees.depths[group]; left > 0; --left) {
      size_t moving = 0;
#pragma GCC unroll 16
      for (size_t& index : at) {
        const Node& node = nodes[index];
        moving |= node.jump;
        index += size_t{node.jump} + (keys[node.slot] > node.threshold ? 1 : 0);
      }
      if (moving == 0) break;
    }
    if (trees.votes_each == 0) {
      double parts[4] = {};
#pragma GCC unroll 16
      for (int i = 0; i < kTogether; ++i)
        parts[i % 4] += std::bit_cast<float>(nodes[at[i]].threshold);
      *sums += (parts[0] + parts[1]) + (parts[2] + parts[3]);
      return;
    }
#pragma GCC unroll 16
    for (const size_t leaf : at) {
      for (const FlatTrees::Vote& vote :
           std::span(&trees.votes[nodes[leaf].threshold], trees.votes_each))
        sums[vote.target] += vote.weight;
    }
  }

  std::shared_ptr<const FlatTrees> trees_;
  int64_t rows_;
  int64_t features_;
  int64_t targets_;
  int64_t slots_;
  int64_t block_;
  Region<Key> keys_;
  Region<double> sums_;
};

}  // namespace

MadeKernel MakeNativeForest(const KernelRequest& request) {
  const auto* op = request.op.As<op::Forest>();
  if (op == nullptr || op->tally != op::Tally::kSum) return nullptr;
  using Flat = std::optional<FlatTrees>;
  const std::shared_ptr<const Flat> flat =
      request.store.FormOfAttribute<Flat>(op->trees, [&] { return FlatTrees::Of(*op->trees); });
  if (!flat->has_value()) return nullptr;
  return request.New<ForestKernel>(request, std::shared_ptr<const FlatTrees>(flat, &**flat));
}

}  // namespace infer
