#include "ops/reduction/forest.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "base/elements.h"
#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"

namespace infer::reference {
namespace {

const op::Trees::Node& LeafFor(const op::Trees& trees, int32_t root, ElementType type,
                               const void* x, int64_t first) {
  const op::Trees::Node* node = &trees.nodes[root];
  while (node->feature != op::Trees::Node::kLeaf) {
    Interruption::Report(16);
    const double value = LoadReal(type, x, first + node->feature);
    const bool below = node->strict ? value < node->threshold : value <= node->threshold;
    node = &trees.nodes[node->children[(std::isnan(value) ? node->nan_goes_first : below) ? 0 : 1]];
  }
  return *node;
}

}  // namespace

MadeKernel MakeForest(const KernelRequest& request) {
  const auto* found = request.op.As<op::Forest>();
  if (found == nullptr) return nullptr;
  const Fact x = request.in[0].Like();
  auto kernel = RangeKernel::Create(request, "forest");
  kernel->mutable_traits().flops = CostOf(x.dim(0), found->trees->nodes.size());
  const auto scratch = kernel->AddScratch<std::optional<double>>(found->trees->targets);
  kernel->AddPhase(
      x.dim(0), CostOf(1000, found->trees->roots.size() + 1),
      [=, op = *found](const Call& call, int64_t begin, int64_t end) {
        const op::Trees& trees = *op.trees;
        std::optional<double>* totals = scratch.In(call.scratch);
        for (int64_t row = begin; row < end; ++row) {
          std::uninitialized_fill_n(totals, trees.targets, std::nullopt);
          for (const int32_t root : trees.roots) {
            const op::Trees::Node& leaf =
                LeafFor(trees, root, x.type, call.inputs[0], row * x.dim(1));
            for (int32_t i = leaf.children[0]; i < leaf.children[1]; ++i) {
              Interruption::Report(8);
              const auto [target, weight] = trees.votes[i];
              const double before =
                  totals[target].value_or(op.tally == op::Tally::kSum ? 0 : weight);
              totals[target] = op.tally == op::Tally::kSum   ? before + weight
                               : op.tally == op::Tally::kMin ? std::min(before, weight)
                                                             : std::max(before, weight);
            }
          }
          for (int64_t i = 0; i < trees.targets; ++i)
            StoreReal(x.type, call.outputs[0], row * trees.targets + i, totals[i].value_or(0));
        }
      });
  return kernel;
}

}  // namespace infer::reference
