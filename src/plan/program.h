#ifndef INFER_SRC_PLAN_PROGRAM_H_
#define INFER_SRC_PLAN_PROGRAM_H_

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace infer {

struct Program;

// A segment's output that is the next version of one of its inputs, which nothing reads afterwards.
struct Update {
  int input;
  int output;
};

// A segment's input that counts something of its data, and so lies between 0 and a dimension.
struct DataCount {
  int input;
  int64_t most;  // If it is kUnknownDim, the dimension is that of another input:
  int of_input = -1;
  int axis = 0;
};

struct Stage {
  enum class Kind : uint8_t { kSegment, kIf, kLoop };
  Kind kind = Kind::kSegment;
  ValueIds inputs;  // The program's registers.
  ValueIds outputs;

  // A segment is a graph whose shapes all follow from its inputs' shapes, and from the values of
  // some of them. For each of those `value_readers` names a node that needs it; it is "" for the
  // rest.
  Graph graph;
  std::vector<std::string> value_readers;
  std::vector<DataCount> counts;  // Among those.
  std::vector<Update> updates;
  // The results of Appends, which are always given the memory of their history.
  std::vector<Update> appends;

  // An If has two bodies and a Loop one, with operands as in graph/control_flow.h.
  std::vector<Program> bodies;
  std::optional<Op> control;  // The op itself.
  int carried = 0;
  std::string name;
};

// A graph cut wherever a shape or the path taken depends on data. Most models are one segment.
struct Program {
  std::vector<Fact> registers;  // What passes between stages.
  ValueIds inputs;
  ValueIds outputs;
  std::vector<Stage> stages;
  absl::Status error;  // Not OK for a branch that cannot run.
};

Program SplitIntoStages(const Graph& graph);

}  // namespace infer

#endif  // INFER_SRC_PLAN_PROGRAM_H_
