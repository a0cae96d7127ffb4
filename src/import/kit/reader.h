#ifndef INFER_SRC_IMPORT_KIT_READER_H_
#define INFER_SRC_IMPORT_KIT_READER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/expr.h"
#include "import/kit/format.h"
#include "platform/files.h"

namespace infer {

// A model that has been parsed. It must not outlive the budget that it was opened with.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual absl::StatusOr<ImportedModel> Import(const LoadOptions& options,
                                               BuildContext& context) = 0;
  virtual absl::StatusOr<ModelSummary> Summarize(const LoadOptions& options) = 0;
};

using OpenedReader = absl::StatusOr<std::unique_ptr<Reader>>;

absl::StatusOr<std::string> ReadWhole(const File& file, const Budget& budget);

PortInfo PortOf(std::string name, const Fact& fact);

// A variable, with the builder's input for it and what a Run leaves in it.
struct ChangingVariable {
  SavedVariable saved;
  Expr before;
  Expr after;
};

// `inputs` are the builder's other inputs, in order. Those after the first `kept` go if nothing
// reads them.
absl::StatusOr<ImportedModel> FinishModel(Builder& builder, std::vector<PortInfo> inputs,
                                          size_t kept, const std::vector<std::string>& output_names,
                                          const Exprs& outputs,
                                          const std::vector<ChangingVariable>& variables = {});

// "'a', 'b' and 3 more".
std::string QuotedList(const std::vector<std::string>& names);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_READER_H_
