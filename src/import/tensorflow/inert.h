#ifndef INFER_SRC_IMPORT_TENSORFLOW_INERT_H_
#define INFER_SRC_IMPORT_TENSORFLOW_INERT_H_

#include <string_view>

#include "import/kit/read_record.h"
#include "import/tensorflow/graph_def.h"

namespace infer::tf {

// Expects each of the node's attributes that could matter at inference.
ReadRecord RecordOf(const NodeDef& node);

// Fails, by the attribute's name, unless it holds that kind of value, or a list of them.
absl::Status CheckKind(std::string_view name, const Attr& attr, AttrKind kind, bool is_list);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_INERT_H_
