#ifndef INFER_IMPORT_ONNX_OPS_ML_SCORES_H_
#define INFER_IMPORT_ONNX_OPS_ML_SCORES_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "import/onnx/ops/site.h"

// What the models of ONNX-ML share: their tables of numbers, their classes and their last step.
namespace infer::onnx {

// The list `name`, or the tensor `name`_as_tensor.
std::vector<double> RealsOf(const Site& site, const std::string& name);
// A constant vector.
Expr TableOf(const Site& site, std::span<const double> values,
             ElementType type = ElementType::kF32);
inline Expr TableOf(const Site& site, const std::string& name) {
  return TableOf(site, RealsOf(site, name));
}

// The first input as a matrix of f32, or with `keeps_f64` perhaps of f64. A vector is one row.
Expr RowsIn(const Site& site, bool keeps_f64 = false);

enum class PostTransform : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };
PostTransform PostTransformOf(const Site& site);
Expr Transformed(Expr scores, PostTransform transform);

// The columns of two classes from the second's score, which is a probability or else a margin.
Expr BothClasses(Expr score, bool is_probability);

// A classifier's classes, whose integers are in the attribute `integers`.
class Classes {
 public:
  Classes(const Site& site, std::string_view integers);

  int64_t count() const { return std::ssize(labels_); }
  const Labels& labels() const { return labels_; }
  bool are_integers() const { return table_.type() != ElementType::kString; }
  // The labels at a vector of positions.
  Expr At(Expr positions) const { return Gather(table_, positions); }
  Expr Best(Expr scores) const;

 private:
  Labels labels_;
  Expr table_;  // Integers or strings.
};

}  // namespace infer::onnx

#endif  // INFER_IMPORT_ONNX_OPS_ML_SCORES_H_
