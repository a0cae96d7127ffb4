#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "ops/reduction/selection.h"

namespace infer::reference {
namespace {

struct Corners {
  float low[2];
  float high[2];
  float area;

  static Corners Of(const float* box) {
    Corners c = {{std::min(box[0], box[2]), std::min(box[1], box[3])},
                 {std::max(box[0], box[2]), std::max(box[1], box[3])}};
    c.area = (c.high[0] - c.low[0]) * (c.high[1] - c.low[1]);
    return c;
  }

  // Intersection over union.
  float OverlapWith(const Corners& other) const {
    const auto shared = [&](int axis) {
      return std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]),
                      0.0F);
    };
    const float both = shared(0) * shared(1);
    return both > 0 ? both / (area + other.area - both) : 0;
  }
};

struct Contender {
  float score;
  int64_t index;
  int64_t met;  // How many of the chosen boxes its score has been lowered for.

  // For a heap, whose top is the best and among equals the first.
  bool operator<(const Contender& other) const {
    return score != other.score ? score < other.score : index > other.index;
  }
};

struct BoxSuppressor {
  void Choose(const Call& call, int64_t list) const {
    const float limit = *call.in(3);
    const float least = *call.in(4);
    const float sigma = *call.in(5);
    const float* boxes =
        call.in(0) +
        (given_overlaps ? 0 : (list / classes * count * sets + list % classes % sets) * 4);
    int64_t* chosen = call.out<int64_t>(0) + list * most;
    float* chosen_scores = call.out(1) + list * most;
    Corners* kept = kept_corners.In(call.scratch);

    Contender* const heap = contenders.In(call.scratch);
    Contender* end = heap;
    for (int64_t i = 0; i < count; ++i) {
      if (const float score = call.in(1)[list * count + i]; score > least) *end++ = {score, i, 0};
    }
    std::make_heap(heap, end);

    int64_t found = 0;
    while (found < most && end != heap) {
      std::pop_heap(heap, end--);
      Contender next = *end;
      const Corners corners =
          given_overlaps ? Corners() : Corners::Of(boxes + next.index * sets * 4);
      Interruption::Report(8 * (found - next.met) + 100);
      for (int64_t i = found - 1; i >= next.met && next.score > least; --i) {
        const float overlap =
            given_overlaps ? boxes[next.index * count + chosen[i]] : corners.OverlapWith(kept[i]);
        if (sigma > 0) {
          next.score *= std::exp(-0.5F / sigma * overlap * overlap);
        } else if (overlap > limit) {
          next.score = least;
        }
      }
      next.met = found;
      if (next.score == end->score) {
        kept[found] = corners;
        chosen[found] = next.index;
        chosen_scores[found++] = next.score;
      } else if (next.score > least) {
        *end++ = next;
        std::push_heap(heap, end);
      }
    }
    std::fill(chosen + found, chosen + most, -1);
    std::fill(chosen_scores + found, chosen_scores + most, 0);
  }

  bool given_overlaps;
  int64_t classes;
  int64_t count;
  int64_t sets;  // Of boxes: one, or one for each class.
  int64_t most;
  Region<Contender> contenders;
  Region<Corners> kept_corners;
};

}  // namespace

MadeKernel MakeSuppressBoxes(const KernelRequest& request) {
  const auto* op = request.op.As<op::SuppressBoxes>();
  if (op == nullptr) return nullptr;
  const Shape& scores = request.in[1].shape;
  const int64_t most = request.out[0].dim(2);
  auto kernel = RangeKernel::Create(request, "suppress_boxes");
  kernel->mutable_traits().flops = CostOf(Count(scores), most);
  const BoxSuppressor suppressor = {op->given_overlaps,
                                    scores[1],
                                    scores[2],
                                    op->given_overlaps ? 1 : request.in[0].dim(2),
                                    most,
                                    kernel->AddScratch<Contender>(scores[2]),
                                    kernel->AddScratch<Corners>(most)};
  kernel->AddPhase(scores[0] * scores[1], CostOf(64, scores[2] + most * most),
                   [suppressor](const Call& call, int64_t begin, int64_t end) {
                     for (int64_t list = begin; list < end; ++list) suppressor.Choose(call, list);
                   });
  return kernel;
}

}  // namespace infer::reference
