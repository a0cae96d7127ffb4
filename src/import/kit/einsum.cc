// Einsum, as transposes, sums and batched matrix products.

#include "import/kit/einsum.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "ops/checks.h"

namespace infer {
namespace {

// A tensor with a label for each axis. The axes of an ellipsis have labels from 1 up, counted from
// its end, which no letter has.
struct Term {
  std::string labels;
  Expr value;
};

constexpr int kLongestEllipsis = 32;

bool HasLabel(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

// The labels that are in `other`, or that are not.
std::string Filtered(std::string labels, const std::string& other, bool shared) {
  std::erase_if(labels, [&](char label) { return HasLabel(other, label) != shared; });
  return labels;
}

Ints PositionsOf(const std::string& wanted, const std::string& labels) {
  Ints positions;
  for (const char label : wanted) positions.push_back(static_cast<int64_t>(labels.find(label)));
  return positions;
}

Expr Arranged(const Term& term, const std::string& order) {
  return Transpose(term.value, PositionsOf(order, term.labels));
}

std::string ParseLabels(Builder& builder, const std::string& equation, std::string text,
                        int64_t ellipsis) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  if (!std::ranges::all_of(text, is_letter) || ellipsis < 0 || ellipsis > kLongestEllipsis) {
    builder.Fail(Invalid("the equation '", equation, "' does not fit the operands"));
    return {};
  }
  for (char label = 1; dots != std::string::npos && label <= ellipsis; ++label) {
    text.insert(dots, 1, label);
  }
  return text;
}

// Leaves each label once, by taking diagonals.
void TakeDiagonals(Term& term) {
  for (size_t i = 0; i < term.labels.size();) {
    const char label = term.labels[i];
    const size_t twin = term.labels.find(label, i + 1);
    if (twin == std::string::npos) {
      ++i;
      continue;
    }
    Ints perm;
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (axis != i && axis != twin) perm.push_back(static_cast<int64_t>(axis));
    }
    perm.insert(perm.end(), {static_cast<int64_t>(i), static_cast<int64_t>(twin)});
    const Expr square = Transpose(term.value, perm);
    const Expr side = DimOf(square, -1);
    term.value = Gather(ReshapeTo(square, {DimsOf(square, 0, -2), side * side}),
                        Iota(side) * (side + 1), -1);
    term.labels.erase(twin, 1).erase(i, 1).push_back(label);
  }
}

void SumAllBut(const std::string& kept, Term& term) {
  const Ints axes = PositionsOf(Filtered(term.labels, kept, false), term.labels);
  if (!axes.empty()) term.value = Reduce(op::ReduceKind::kSum, term.value, axes, false);
  term.labels = Filtered(term.labels, kept, true);
}

Term Contract(Term a, Term b, const std::string& kept) {
  SumAllBut(kept + b.labels, a);
  SumAllBut(kept + a.labels, b);
  const std::string shared = Filtered(a.labels, b.labels, true);
  const std::string batch = Filtered(shared, kept, true);
  const std::string summed = Filtered(shared, kept, false);
  const std::string rows = Filtered(a.labels, shared, false);
  const std::string columns = Filtered(b.labels, shared, false);

  const int64_t first = std::ssize(batch);
  const auto as_matrices = [&](Expr x, int64_t row_axes) {
    const int64_t split = first + row_axes;
    if (row_axes == 1 && x.fact().rank() == split + 1) return x;
    return ReshapeTo(x, {DimsOf(x, 0, first), CountOf(x, first, split), CountOf(x, split)});
  };
  const Expr left = Arranged(a, batch + rows + summed);
  const Expr right = Arranged(b, batch + summed + columns);
  Expr product =
      MatMul(as_matrices(left, std::ssize(rows)), as_matrices(right, std::ssize(summed)));
  if (rows.size() != 1 || columns.size() != 1) {
    product = ReshapeTo(product,
                        {DimsOf(product, 0, first), DimsOf(left, first, first + std::ssize(rows)),
                         DimsOf(right, first + std::ssize(summed))});
  }
  return {batch + rows + columns, product};
}

}  // namespace

Expr Einsum(std::string equation, const Exprs& operands) {
  Builder& b = operands.front().builder();
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<std::string> parts = absl::StrSplit(equation.substr(0, arrow), ',');
  if (parts.size() != operands.size()) {
    return Refuse(b,
                  Invalid("the equation '", equation, "' is not for ", operands.size(), " inputs"));
  }
  std::vector<Term> terms;
  std::string all;
  int64_t ellipsis = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Expr x = operands[i];
    const bool has_dots = parts[i].find("...") != std::string::npos;
    const int64_t extra = has_dots ? RankOf(x) + 3 - std::ssize(parts[i]) : 0;
    terms.push_back({ParseLabels(b, equation, parts[i], extra), Widen(x)});
    b.Fail(op::CheckRank(x.fact(), static_cast<int>(terms[i].labels.size()), Cat("input ", i)));
    all += terms[i].labels;
    ellipsis = std::max(ellipsis, extra);
  }

  // Without an arrow, the result has the ellipsis and then the letters that occur once, in order.
  std::string text = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) text += letter;
  }
  const std::string result = ParseLabels(b, equation, text, ellipsis);
  for (const char label : result) {
    if (!HasLabel(all, label) || std::ranges::count(result, label) > 1) {
      return Refuse(b, Invalid("the result of '", equation, "' has a new or repeated label"));
    }
  }
  if (!b.ok()) return {b, kNoValue};

  // What is still needed after each term: the result's labels and those of the later terms.
  std::vector<std::string> needed(terms.size(), result);
  for (Term& term : terms) TakeDiagonals(term);
  for (size_t i = terms.size() - 1; i > 0; --i) {
    needed[i - 1] = needed[i] + Filtered(terms[i].labels, needed[i], false);
  }
  Term product = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) product = Contract(product, terms[i], needed[i]);
  SumAllBut(result, product);
  return Cast(Arranged(product, result), operands[0].type());
}

}  // namespace infer
