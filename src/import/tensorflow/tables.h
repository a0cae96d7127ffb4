#ifndef INFER_SRC_IMPORT_TENSORFLOW_TABLES_H_
#define INFER_SRC_IMPORT_TENSORFLOW_TABLES_H_

#include <absl/status/statusor.h>

#include <memory>
#include <string_view>

#include "graph/expr.h"
#include "import/tensorflow/graph_def.h"
#include "ops/text/lookup.h"

namespace infer::tf {

// A table that no Run changes.
struct Table {
  // Both must be constants. Errors stick in their builder.
  static Table Of(Expr keys, Expr values);

  // As InitializeTableFromTextFile fills it from a file with that content.
  static Table FromText(Builder& builder, std::string_view text, const NodeDef& initializer,
                        ElementType key_type, ElementType value_type);

  Tensor keys;
  Tensor values;  // A row for each key.
  std::shared_ptr<const op::KeyIndex> index;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_TABLES_H_
