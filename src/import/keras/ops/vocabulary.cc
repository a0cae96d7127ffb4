#include "import/keras/ops/vocabulary.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/elements.h"
#include "base/errors.h"

namespace infer::keras {
namespace {

// Integers are in decimal, as files have them.
using TokenTexts = std::vector<std::string>;

std::string TokenText(const LayerCall& c, const Json& value, ElementType type) {
  const bool bytes = value["class_name"].text() == "__bytes__";
  const Json& plain = bytes ? value["config"]["value"].Or(value["value"]) : value;
  if (IsString(type) && plain.is_string()) return plain.text();
  if (const auto number = IntegerIn(plain); number && !IsString(type)) return Cat(*number);
  c.Refuse(Invalid("each of its tokens must be ", IsString(type) ? "a string" : "an integer"));
  return "";
}

Expr TokenConstant(Builder& b, std::span<const std::string> texts, ElementType type) {
  absl::StatusOr<Tensor> tokens = b.budget().Allocate(type, {std::ssize(texts)});
  for (int64_t i = 0; tokens.ok() && i < std::ssize(texts); ++i) {
    if (IsString(type)) {
      static_cast<std::string_view*>(tokens->mutable_data())[i] = texts[i];
    } else if (!absl::SimpleAtoi(texts[i], static_cast<int64_t*>(tokens->mutable_data()) + i)) {
      return Refuse(b, Invalid("token ", i, " of its vocabulary is not an integer"));
    }
  }
  return {b, b.Constant(tokens.ok() && IsString(type) ? b.budget().OwnStrings(*tokens) : tokens)};
}

// Whether each character has as many bytes as its first says, which text in a code page seldom has.
bool LooksLikeUtf8(std::string_view text) {
  int owed = 0;
  for (const char byte : text) {
    const int ones = std::countl_one(static_cast<uint8_t>(byte));
    if ((ones == 1) != (owed > 0)) return false;
    owed = ones == 1 ? owed - 1 : std::max(ones - 1, 0);
  }
  return owed == 0;
}

TokenTexts VocabularyLines(const LayerCall& c, const TextReader& read, const std::string& name) {
  Builder& b = c.builder();
  absl::StatusOr<std::string> text =
      read ? read(name) : Invalid("this format cannot have the file '", name, "'");
  if (!text.ok()) {
    b.Fail(Annotate(text.status(), "its vocabulary"));
    return {};
  }
  const size_t lines = std::ranges::count(*text, '\n') + 1;
  b.Fail(b.budget().CheckBytes(2 * text->size() + lines * sizeof(std::string)));
  if (!b.ok()) return {};
  return absl::StrSplit(absl::StrReplaceAll(*text, {{"\r\n", "\n"}}), '\n');
}

// Keras writes it as get_vocabulary() gives it, so it starts with the special tokens.
TokenTexts TokensInAsset(const LayerCall& c, int64_t specials) {
  const std::string& folder = c.layer().assets;
  if (folder.empty()) {
    c.Refuse(Unsupported("a vocabulary that is not in the file; only a .keras file holds one from ",
                         "adapt() or set_vocabulary()"));
    return {};
  }
  TokenTexts lines = VocabularyLines(c, c.translation().texts.asset, folder + "/vocabulary.txt");
  if (!std::ranges::all_of(lines, LooksLikeUtf8)) {
    c.Refuse(Unsupported("a vocabulary that is not UTF-8; save the model with PYTHONUTF8=1"));
  }
  const int64_t size = c.Integer("vocabulary_size", std::ssize(lines));
  while (!lines.empty() && lines.back().empty() && std::ssize(lines) > size) lines.pop_back();
  if (std::ssize(lines) != size || size < specials) {
    c.Refuse(Invalid("its vocabulary of ", size, " tokens is saved as ", lines.size(), " lines; a ",
                     "token with a line break must be given in the layer's `vocabulary`"));
    return {};
  }
  lines.erase(lines.begin(), lines.begin() + specials);
  return lines;
}

TokenTexts TokensInFile(const LayerCall& c, const std::string& name) {
  TokenTexts lines = VocabularyLines(c, c.translation().texts.beside, name);
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

// A list may start with the special tokens, or leave them out.
TokenTexts TokensInList(const LayerCall& c, const Json& list, const Vocabulary& form,
                        const std::optional<std::string>& mask,
                        const std::optional<std::string>& unknown) {
  c.builder().Fail(c.builder().budget().ChargeNodes(std::ssize(list) / 1024));
  TokenTexts tokens;
  for (const Json& item : list.items()) tokens.push_back(TokenText(c, item, form.type));
  if (std::ssize(tokens) < form.first_known) return tokens;
  for (int64_t i = 0; i < form.first_known; ++i) {
    if (tokens[i] != (i < form.first_unknown ? mask : unknown)) return tokens;
  }
  tokens.erase(tokens.begin(), tokens.begin() + form.first_known);
  return tokens;
}

}  // namespace

Vocabulary ReadVocabulary(const LayerCall& c, bool numbers) {
  Builder& b = c.builder();
  Vocabulary vocabulary;
  const ElementType type = c.type() == "IntegerLookup" ? ElementType::kI64 : ElementType::kString;
  vocabulary.type = type;
  std::optional<std::string> mask = "";
  std::optional<std::string> unknown = IsString(type) ? "[UNK]" : "-1";
  int64_t unknown_count = 1;
  if (c.type() != "TextVectorization") {
    const auto token = [&](std::string_view option) -> std::optional<std::string> {
      if (c.Option(option).is_null()) return std::nullopt;
      return TokenText(c, c.Option(option), type);
    };
    mask = token("mask_token");
    if (c.layer().config().has("oov_token")) unknown = token("oov_token");
    unknown_count = c.Integer("num_oov_indices", 1);
  }
  if (unknown_count < 0 || unknown_count > INT32_MAX) {
    c.Refuse(Invalid("num_oov_indices cannot be ", unknown_count));
    unknown_count = 0;
  }
  if (mask) vocabulary.mask_token = AsScalar(TokenConstant(b, {&*mask, 1}, type));
  if (unknown) vocabulary.unknown_token = AsScalar(TokenConstant(b, {&*unknown, 1}, type));
  vocabulary.first_unknown = mask && numbers ? 1 : 0;
  vocabulary.first_known = vocabulary.first_unknown + unknown_count;

  const Json& given = c.Option("vocabulary");
  const TokenTexts tokens = given.is_null()    ? TokensInAsset(c, vocabulary.first_known)
                            : given.is_array() ? TokensInList(c, given, vocabulary, mask, unknown)
                                               : TokensInFile(c, std::string(c.Text("vocabulary")));
  vocabulary.known = TokenConstant(b, tokens, type);
  c.CheckSize("vocabulary_size", vocabulary.size());
  return vocabulary;
}

Expr TokenIn(const LayerCall& c, const Json& value, ElementType type) {
  if (value.is_null()) return {};
  const std::string text = TokenText(c, value, type);
  return AsScalar(TokenConstant(c.builder(), {&text, 1}, type));
}

}  // namespace infer::keras
