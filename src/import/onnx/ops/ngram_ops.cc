// TfIdfVectorizer. Its n-grams are a trie with a hash table for each level, which all the places of
// the input walk at once.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/strings.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "import/onnx/ops/string_ops.h"
#include "ops/movement/indexing.h"

namespace infer::onnx {
namespace {

struct PoolGram {
  int64_t start;  // In the pool.
  int64_t length;
  int64_t column;
  int64_t node = 0;  // Its place at the level that is being built.
};

// Those whose lengths are asked for.
std::vector<PoolGram> GramsOfPool(const Site& site, int64_t pool_size, const Ints& columns) {
  const int64_t shortest = site.Positive("min_gram_length");
  const int64_t longest = site.Positive("max_gram_length");
  if (longest < shortest)
    site.Fail(Invalid("n-grams cannot have from ", shortest, " to ", longest, " tokens"));
  Ints bounds = site.IntList("ngram_counts");
  bounds.push_back(pool_size);
  if (bounds[0] < 0 || !std::ranges::is_sorted(bounds))
    site.Fail(Invalid("'ngram_counts' must rise from 0 to at most the pool's size, ", pool_size));
  std::vector<PoolGram> grams;
  int64_t count = 0;
  for (int64_t length = 1; site.ok() && length < bounds.rank(); ++length) {
    if ((bounds[length] - bounds[length - 1]) % length != 0)
      site.Fail(Invalid("the pool's ", length, "-grams are not whole"));
    for (int64_t start = bounds[length - 1]; start < bounds[length]; start += length, ++count) {
      if (length >= shortest && length <= longest && count < columns.rank())
        grams.push_back({start, length, columns[count]});
    }
  }
  if (count > columns.rank())
    site.Fail(Invalid("it has ", count, " n-grams, but ", columns.rank(), " in 'ngram_indexes'"));
  return grams;
}

// Takes out the n-grams that end at this level. Gives the column of each of its nodes, or -1, and
// one more -1 for what is no node.
Expr TakeEndingGrams(const Site& site, std::vector<PoolGram>& grams, int64_t length, size_t nodes) {
  Ints columns = Ints::Filled(static_cast<int64_t>(nodes) + 1, -1);
  std::erase_if(grams, [&](const PoolGram& gram) {
    if (gram.length != length) return false;
    if (columns[gram.node] >= 0)
      site.Fail(Invalid("the pool has one of its ", length, "-grams twice"));
    columns[gram.node] = gram.column;
    return true;
  });
  return IntsConstant(site.builder(), columns);
}

// Adds to `counts` how often each row of x holds each n-gram.
Expr CountGrams(const Site& site, Expr x, Expr pool, std::vector<PoolGram> grams, Expr counts) {
  Builder& b = site.builder();
  const int64_t skips = site.Int("max_skip_count");
  if (skips < 0) return site.Fail(Invalid("'max_skip_count' cannot be ", skips));
  const std::shared_ptr<const op::KeyIndex> words = IndexOfKeys(pool);
  if (!site.ok()) return counts;
  const auto word_at = [&](int64_t place) {
    return words->PositionOf(words->keys().data(), place);
  };
  // With one to spare, so that a node or a word of -1 makes a key that no table has.
  const int64_t radix = static_cast<int64_t>(words->keys().size()) + 1;

  const Expr tokens = PositionsIn(words, x);
  const Expr size = DimOf(x, 1);
  const Expr then_none = PadAxis(tokens + 1, 1, 0, 1) - 1;
  const Expr strides = Unsqueeze(Iota(Min(size, IntConstant(b, skips)) + 1) + 1, {1});
  Expr nodes = Unsqueeze(tokens, {1});  // [rows, strides, first tokens]
  std::shared_ptr<const op::KeyIndex> level = words;
  for (PoolGram& gram : grams) gram.node = word_at(gram.start);
  for (int64_t length = 1; site.ok(); ++length) {
    const size_t before = grams.size();
    const Expr table = TakeEndingGrams(site, grams, length, level->keys().size());
    if (grams.size() < before) {
      // What is no n-gram adds 0 to the last column.
      const Expr columns = FlattenAt(Gather(table, nodes), 1);
      counts = site.Emit(op::ScatterElements{1, op::ScatterMode::kAdd},
                         {counts, columns, Cast(Less(-1, columns), ElementType::kF32)});
    }
    if (grams.empty()) break;

    Ints keys;
    for (const PoolGram& gram : grams)
      keys.push_back(gram.node * radix + word_at(gram.start + length));
    level = IndexOfKeys(IntsConstant(b, keys));
    for (int64_t i = 0; site.ok() && i < keys.rank(); ++i)
      grams[i].node = level->PositionOf(keys.data(), i);
    const Expr places = Min(Iota(size) + strides * IntConstant(b, length), size);
    nodes = PositionsIn(level, nodes * IntConstant(b, radix) + Gather(then_none, places, 1));
  }
  return counts;
}

Expr WeightsOfColumns(const Site& site, const std::vector<float>& weights, const Ints& columns,
                      int64_t width) {
  Builder& b = site.builder();
  if (weights.size() != columns.size())
    return site.Fail(
        Invalid("it has ", weights.size(), " weights for ", columns.size(), " n-grams"));
  std::unordered_map<int64_t, float> seen;
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto [entry, is_new] = seen.emplace(columns[i], weights[i]);
    if (!is_new && entry->second != weights[i])
      return site.Fail(
          Unsupported("the n-grams of column ", columns[i], " have different weights"));
  }
  const Expr listed(b, b.Constant(Tensor::Copy(weights, {weights.size()})));
  return site.Emit(op::ScatterElements{},
                   {Fill(ScalarLike(listed, 0), {width}), IntsConstant(b, columns), listed});
}

Expr ImportTfIdfVectorizer(Site& site) {
  enum class Mode : uint8_t { kTf, kIdf, kTfIdf };
  Builder& b = site.builder();
  const Expr x = site.In(0);
  const auto mode = site.Choice<Mode>("mode", {"TF", "IDF", "TFIDF"});
  site.String("mode");  // It has no default.
  const std::vector<float> weights = site.FloatList("weights");
  const Ints columns = site.IntList("ngram_indexes");
  const Names texts = site.StringList("pool_strings");
  const Ints numbers = site.IntList("pool_int64s");
  if (texts.empty() == numbers.empty())
    return site.Fail(Invalid("it needs its pool either as integers or as strings"));
  if (columns.empty() || std::ranges::min(columns) < 0 || std::ranges::max(columns) >= kMaxElements)
    return site.Fail(Invalid("'ngram_indexes' must list columns from 0 to ", kMaxElements - 1));
  const int64_t width = std::ranges::max(columns) + 1;

  const Expr rows = ReshapeDims(x, {CountOf(x, 0, -1), CountOf(x, -1)});
  Expr counts =
      CountGrams(site, rows, texts.empty() ? IntsConstant(b, numbers) : StringsConstant(b, texts),
                 GramsOfPool(site, std::ssize(texts) + numbers.rank(), columns),
                 Fill(ScalarConstant(b, ElementType::kF32, 0), {DimOf(rows, 0), width}));
  if (mode == Mode::kIdf) counts = Min(counts, 1);
  if (mode != Mode::kTf && !weights.empty())
    counts = counts * WeightsOfColumns(site, weights, columns, width);
  return ReshapeDims(counts, {DimsOf(x, 0, -1), width});
}

constexpr OpEntry kNGramOps[] = {{"TfIdfVectorizer", ImportTfIdfVectorizer}};

}  // namespace

OpEntries NGramOps() { return kNGramOps; }

}  // namespace infer::onnx
