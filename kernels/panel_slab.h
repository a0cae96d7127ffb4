#ifndef INFER_KERNELS_PANEL_SLAB_H_
#define INFER_KERNELS_PANEL_SLAB_H_

#include <cstddef>
#include <memory>

#include "kernels/panel_matrix.h"

namespace infer {

// Lays a large model's middling matrices side by side on huge pages, which none of them would fill.
// Weights that stream from memory are then read a sixth faster.
class PanelSlab {
 public:
  // The same panels, perhaps moved. Each still gives its memory back when it is dropped.
  PanelMatrix Take(PanelMatrix panels);
  // Frees what panels were made from. The heap would keep its memory for panels that now go here.
  void Drop(Tensor source) const;

 private:
  size_t seen_bytes_ = 0;
  std::shared_ptr<void> slab_;
  size_t used_ = 0;
};

}  // namespace infer

#endif  // INFER_KERNELS_PANEL_SLAB_H_
