#ifndef INFER_SRC_IMPORT_TENSORFLOW_FRAMES_H_
#define INFER_SRC_IMPORT_TENSORFLOW_FRAMES_H_

#include <map>
#include <optional>
#include <vector>

#include "import/tensorflow/flat_graph.h"

namespace infer::tf {

// A loop of TensorFlow 1. Each of its variables goes from an Enter through a Merge to a Switch on
// the condition, and from there to an Exit, or through the body and a NextIteration back to the
// Merge.
struct Frame {
  struct Variable {
    int enter;
    int merge;
    int next;
    std::vector<int> exits;
  };

  int condition = 0;  // The LoopCond.
  std::vector<Variable> variables;
  std::vector<int> enters;  // All, including those of values that do not change.
  bool writes = false;
};

// Finds them by their edges, since a graph that was imported twice repeats its frames' names.
class Frames {
 public:
  explicit Frames(const FlatGraph& graph);

  // Null if the nodes around the Exit are not those of a loop.
  const Frame* OfExit(int exit);

 private:
  struct Ring {
    int condition;
    Frame::Variable variable;
  };

  std::optional<Frame::Variable> VariableAt(int merge) const;
  std::optional<Ring> RingOf(int exit) const;

  const FlatGraph& graph_;
  std::map<int, std::vector<int>> exits_;  // Both by condition.
  std::map<int, Frame> frames_;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_FRAMES_H_
