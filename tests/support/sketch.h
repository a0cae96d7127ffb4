#ifndef INFER_TESTS_SUPPORT_SKETCH_H_
#define INFER_TESTS_SUPPORT_SKETCH_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/expr.h"
#include "infer/model.h"

namespace infer::test {

// A graph written with the library's own ops, which reach further than GraphBuilder's.
class Sketch {
 public:
  using Body = std::function<Exprs(const Exprs&)>;

  explicit Sketch(const Limits& limits = {});

  // Facts are written as ParseFact reads them. The inputs are named "x", "x1", "x2" and so on.
  Expr Input(std::string_view fact, std::vector<std::string> dim_names = {});
  Expr Constant(std::string_view fact);
  Expr Constant(const Tensor& value) { return {builder_, builder_.Constant(value)}; }
  Expr Integers(const Ints& values) { return IntsConstant(builder_, values); }
  Expr Emit(const Op& op, const Exprs& operands) { return infer::Emit(builder_, op, operands); }
  Builder& builder() { return builder_; }

  // Each branch gets `operands`. A loop's body gets and gives the carried values, and may add rows.
  static Exprs If(Expr condition, const Exprs& operands, const Body& if_true, const Body& if_false);
  static Exprs Loop(Expr trips, const Exprs& carried, const Body& body);

  // Either spends the sketch. The outputs are named "y", "y1", "y2" and so on.
  absl::StatusOr<Graph> Finish(const Exprs& outputs);
  absl::StatusOr<Model> Build(const Exprs& outputs);

 private:
  BuildContext context_;
  Builder builder_{context_};
  std::vector<std::vector<std::string>> dim_names_;
};

absl::StatusOr<Model> ModelOf(Graph graph, const Limits& limits = {},
                              const std::vector<std::vector<std::string>>& dim_names = {});

// The graph's outputs, node by node on the reference kernels, with no rewrite and no plan.
absl::StatusOr<std::vector<Tensor>> Interpret(const Graph& graph,
                                              const std::vector<Tensor>& inputs);

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_SKETCH_H_
