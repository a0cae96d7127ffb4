#ifndef INFER_SRC_IMPORT_KIT_STRINGS_H_
#define INFER_SRC_IMPORT_KIT_STRINGS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "graph/expr.h"
#include "import/kit/ragged.h"
#include "ops/text/lookup.h"
#include "ops/text/parts.h"
#include "ops/text/string_map.h"

// What the formats do alike with strings and with tables of keys.
namespace infer {

Expr MapStrings(op::StringMap::Function function, const Exprs& operands);

// A row for each element of x, whatever its shape.
Ragged PartsOf(Expr x, const op::text::Parts& parts);

// One string for each row.
Expr JoinRows(const Ragged& strings, std::string_view separator);

// A pattern that does not compile fails the builder.
op::Regex CompileRegex(Builder& builder, std::string_view pattern, bool longest = false);

// Integers, in decimal.
Expr AsDecimal(Expr x);

// The hashes modulo `buckets`, as i64.
Expr HashToBuckets(Expr x, const op::text::Hash& hash, int64_t buckets);

// What a string or an integer stands for in a hashed cross, as a u64.
Expr FingerprintsOf(Expr x);
// TensorFlow's hash of such fingerprints in turn, modulo a positive `buckets`, as i64.
Expr CrossToBuckets(Builder& builder, const Exprs& fingerprints, uint64_t key, int64_t buckets);

struct NGramOptions {
  Ints widths;
  std::string separator = " ";
  std::string left_pad;
  std::string right_pad;
  int64_t pad_width = 0;         // Negative for one less than each width.
  bool keep_short_rows = false;  // A row that would give nothing gives all its tokens as one.
};

// Those of each row: all of the first width, then all of the next.
Ragged NGramsOf(const Ragged& tokens, const NGramOptions& options);

// For keys that are strings or integers, and known at load. Null after an error.
std::shared_ptr<const op::KeyIndex> IndexOfKeys(Expr keys);

// The i64 position of each element of x among the keys, or -1.
Expr PositionsIn(const std::shared_ptr<const op::KeyIndex>& index, Expr x);

// values[positions], and `usual` where one is -1.
Expr ValuesAt(Expr positions, Expr values, Expr usual);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_STRINGS_H_
