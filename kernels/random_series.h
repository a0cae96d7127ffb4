#ifndef INFER_KERNELS_RANDOM_SERIES_H_
#define INFER_KERNELS_RANDOM_SERIES_H_

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "ops/elementwise/random.h"

namespace infer {

// How far each Random node has got in one session. All the kernels that are made for a node, for
// whatever shapes, draw from its one engine.
class RandomSeries {
 public:
  RandomSeries() = default;
  explicit RandomSeries(uint64_t session_seed) : offset_(session_seed * 0x9e3779b97f4a7c15) {}

  // A node is known by the address of its attributes, which the copies of an Op share.
  std::shared_ptr<std::mt19937_64> Of(const op::Random& node) {
    const auto [place, is_new] = places_.try_emplace(&node, series_.size());
    if (is_new)
      series_.push_back({node.seed, std::make_shared<std::mt19937_64>(node.seed + offset_)});
    return series_[place->second].engine;
  }

  // For a model that replaces another, and must not draw the same noise again. Nodes are paired in
  // the order in which they were met.
  void ContinueFrom(const RandomSeries& old) {
    for (size_t i = 0; i < std::min(series_.size(), old.series_.size()); ++i) {
      if (series_[i].seed == old.series_[i].seed) *series_[i].engine = *old.series_[i].engine;
    }
  }

 private:
  struct Series {
    uint64_t seed;
    std::shared_ptr<std::mt19937_64> engine;
  };

  uint64_t offset_ = 0;
  std::map<const op::Random*, size_t> places_;
  std::vector<Series> series_;
};

}  // namespace infer

#endif  // INFER_KERNELS_RANDOM_SERIES_H_
