#ifndef INFER_KERNELS_RANDOM_SERIES_H_
#define INFER_KERNELS_RANDOM_SERIES_H_

#include <map>
#include <memory>
#include <random>

#include "ops/elementwise/random.h"

namespace infer {

// How far each Random node has got in one session. All the kernels that are made for a node, for
// whatever shapes, draw from its one engine.
class RandomSeries {
 public:
  // A node is known by the address of its attributes, which the copies of an Op share.
  std::shared_ptr<std::mt19937_64> Of(const op::Random& node) {
    std::shared_ptr<std::mt19937_64>& engine = engines_[&node];
    if (engine == nullptr) engine = std::make_shared<std::mt19937_64>(node.seed);
    return engine;
  }

 private:
  std::map<const op::Random*, std::shared_ptr<std::mt19937_64>> engines_;
};

}  // namespace infer

#endif  // INFER_KERNELS_RANDOM_SERIES_H_
