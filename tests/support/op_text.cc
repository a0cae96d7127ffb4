#include "tests/support/op_text.h"

#include <utility>

#include "absl/strings/str_split.h"
#include "base/elements.h"
#include "base/errors.h"

namespace infer::test {
namespace {

std::vector<std::string> Words(std::string_view text, char separator) {
  return absl::StrSplit(std::string(text), separator, absl::SkipEmpty());
}

Tensor ParseValues(const Fact& fact, const std::vector<std::string>& words) {
  Tensor value = Tensor::Allocate(fact.type, fact.shape).value();
  for (int64_t i = 0; i < fact.count(); ++i) {
    const std::string& word = words.at(i % words.size());
    const int64_t extra = word.ends_with("..") ? i : 0;
    if (IsFloat(fact.type)) {
      StoreReal(fact.type, value.mutable_data(), i, std::stod(word) + static_cast<double>(extra));
    } else {
      StoreInteger(fact.type, value.mutable_data(), i,
                   static_cast<int64_t>(std::stoull(word) + extra));
    }
  }
  return value;
}

}  // namespace

Fact ParseFact(std::string_view text) {
  const size_t open = text.find('[');
  const size_t close = text.find(']');
  Fact fact;
  for (int i = 0; i <= static_cast<int>(ElementType::kString); ++i) {
    if (NameOf(static_cast<ElementType>(i)) == text.substr(0, open))
      fact.type = static_cast<ElementType>(i);
  }
  const std::string_view dims = text.substr(open + 1, close - open - 1);
  if (dims == "...") return Fact::Unranked(fact.type);
  for (const std::string& dim : Words(dims, ','))
    fact.shape.push_back(dim == "?" ? kUnknownDim : std::stoll(dim));
  const std::vector<std::string> words = Words(text.substr(close + 1), ' ');
  if (!words.empty() || (fact.is_static() && fact.count() == 0))
    fact.value = ParseValues(fact, words);
  return fact;
}

FactSet::FactSet(std::vector<Fact> facts) : facts_(std::move(facts)) {
  for (const Fact& fact : facts_) pointers_.push_back(&fact);
}

FactSet::FactSet(const std::vector<std::string>& texts) {
  facts_.reserve(texts.size());
  for (const std::string& text : texts) {
    pointers_.push_back(text.empty() ? nullptr : &facts_.emplace_back(ParseFact(text)));
  }
}

}  // namespace infer::test
