#ifndef INFER_SRC_IMPORT_KERAS_LAYER_H_
#define INFER_SRC_IMPORT_KERAS_LAYER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "import/kit/json.h"

namespace infer::keras {

struct Weight {
  // A .keras file has a low-rank update merged in, and has a variable once for each of its owners.
  enum class Files : uint8_t { kAll, kArchive, kLegacy, kSome };

  std::string part;  // The sub-layer that owns it, such as "cell" or "query", if any.
  std::string name;  // "kernel".
  bool trainable = true;
  Files files = Files::kAll;
  std::string key;  // Where the file keeps it; empty until it is located.

  bool is_absent() const { return files == Files::kSome && key.empty(); }
};

// A layer, a model or an inline op, as a Keras configuration describes it. It points into the JSON.
struct Layer {
  enum class Kind : uint8_t { kLayer, kOp, kSequential, kFunctional, kCustom };

  Kind kind = Kind::kLayer;
  // The class, such as "Dense". Inline ops are "ops.Add" from Keras 3 and "tf.math.add" from 2.
  std::string type;
  std::string name;
  const Json* entry = nullptr;
  // A model's layers, the layer inside a wrapper, a Bidirectional's two directions, or cells.
  std::vector<Layer> children;
  std::string_view role;  // The attribute by which its parent holds it, unless that is a list.
  // Whether it is or holds a MultiHeadAttention, which takes the masks off its operands.
  bool takes_masks = false;
  // Whether it is or holds a stateful layer, whose calls must then keep their order.
  bool keeps_state = false;
  // Those that the configuration implies, in Keras's order.
  std::vector<Weight> weights;
  // The keys of saved weights that belong to it and that the configuration does not imply.
  std::vector<std::string> strays;
  std::string assets;  // The folder of a .keras file that has its vocabulary, if it has one.

  bool is_model() const { return kind == Kind::kSequential || kind == Kind::kFunctional; }
  bool is_lookup() const;  // Whether it has a vocabulary.
  const Json& config() const { return (*entry)["config"]; }
  // For finding the weights, an option that is true, or false, unless the configuration says.
  bool Enabled(std::string_view option) const { return config()[option].is_null() || Has(option); }
  bool Has(std::string_view option) const { return config()[option].integer() != 0; }
};

absl::StatusOr<Layer> ParseLayer(const Json& entry, Budget& budget);
// Refuses any layer but a Sequential or Functional model.
absl::StatusOr<Layer> ParseModel(const Json& entry, Budget& budget);

// What to do about a model that holds Python code, as a sentence.
std::string_view ExportAdvice();

// The list or number inside Keras's wrappers for tuples and arrays; any other value as it is.
const Json& Unwrapped(const Json& value);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_LAYER_H_
