#include "ops/text/parts.h"

#include <algorithm>
#include <optional>

#include "base/errors.h"
#include "kernels/codecs/utf8.h"
#include "kernels/interruption.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/text/features.h"
#include "kernels/reference/text/part_sink.h"
#include "kernels/reference/text/text_kernel.h"

namespace infer::reference {
namespace {

absl::Status TakeApart(const op::text::Tokens& tokens, std::string_view x, PartSink& sink) {
  using enum op::text::Tokens::At;
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  const auto add = [&](std::string_view token) {
    if (!token.empty() || !tokens.skip_empty) sink.Add(token);
  };
  if (x.empty() && tokens.none_in_empty) return absl::OkStatus();
  if (tokens.at == kEveryByte) {
    for (size_t i = 0; i < x.size(); ++i) add(x.substr(i, 1));
    return absl::OkStatus();
  }
  for (int64_t cuts = 0;; ++cuts) {
    if (tokens.at == kWhiteSpace) x.remove_prefix(std::min(x.find_first_not_of(kSpaces), x.size()));
    if (cuts == tokens.most_cuts) break;
    if (tokens.at == kWhiteSpace && x.empty()) return absl::OkStatus();
    const size_t end = tokens.at == kSeparator       ? x.find(tokens.separator)
                       : tokens.at == kAnyOfItsBytes ? x.find_first_of(tokens.separator)
                                                     : std::min(x.find_first_of(kSpaces), x.size());
    if (end == std::string_view::npos) break;
    add(x.substr(0, end));
    x.remove_prefix(end + (tokens.at == kSeparator       ? tokens.separator.size()
                           : tokens.at == kAnyOfItsBytes ? 1
                                                         : 0));
  }
  add(x);
  return absl::OkStatus();
}

absl::Status TakeApart(const op::text::RegexTokens& tokens, std::string_view x, PartSink& sink) {
  const auto is_short = [&](std::string_view token) {
    return tokens.shortest > 1 && std::ranges::count_if(token, StartsCharacter) < tokens.shortest;
  };
  const auto add = [&](std::string_view token) {
    if (!token.empty() && !is_short(token)) sink.Add(token);
  };
  size_t done = 0;
  for (size_t from = 0; from < x.size();) {
    Interruption::Report(1000);
    const std::optional<std::string_view> match = tokens.regex.Find(x, from);
    if (!match) break;
    const size_t start = match->data() - x.data();
    from = start + 1;
    if (match->empty() || (!tokens.between && is_short(*match))) continue;
    from = start + match->size();
    add(tokens.between ? x.substr(done, start - done) : *match);
    done = from;
  }
  if (tokens.between) add(x.substr(done));
  return absl::OkStatus();
}

// The position of the quote that closes a field, or npos.
size_t ClosingQuote(std::string_view field) {
  size_t at = field.find('"', 1);
  while (at != std::string_view::npos && field.substr(at + 1).starts_with('"'))
    at = field.find('"', at + 2);
  return at;
}

absl::Status TakeApart(const op::text::CsvFields& csv, std::string_view x, PartSink& sink) {
  bool one_more = false;  // An empty one follows a delimiter at the very end.
  for (int64_t count = 0; count != csv.most; ++count) {
    if (x.empty() && one_more) sink.Add(x);
    x.remove_prefix(std::min(x.find_first_not_of("\r\n"), x.size()));
    if (x.empty()) break;
    const bool quoted = csv.quotes && x[0] == '"';
    const size_t close = quoted ? ClosingQuote(x) : 0;
    const size_t end = std::min(x.find_first_of(csv.delimiter, close), x.size());
    if (quoted ? close + 1 != end || end == 0
               : x.substr(0, end).find_first_of(csv.quotes ? "\"\r\n" : "\r\n") < end)
      return Invalid("field ", count, " has a stray quote or line break");
    sink.Add(quoted ? x.substr(1, close - 1) : x.substr(0, end));
    one_more = end < x.size();
    x.remove_prefix(std::min(end + 1, x.size()));
  }
  return absl::OkStatus();
}

absl::Status TakeApart(const op::text::Bytes& /*bytes*/, std::string_view x, PartSink& sink) {
  sink.AddBytes(x);
  return absl::OkStatus();
}

absl::Status TakeApart(const op::text::CodePoints& points, std::string_view x, PartSink& sink) {
  using enum op::text::CodePoints::Errors;
  for (std::string_view rest = x; !rest.empty();) {
    const auto offset = static_cast<int32_t>(x.size() - rest.size());
    const int32_t point = codecs::TakeCodePoint(rest);
    if (point < 0 && points.errors == kFail) return Invalid("the string is not UTF-8");
    const bool is_error = point < (points.controls_are_errors ? ' ' : 0);
    if (is_error && points.errors == kDrop) continue;
    sink.Add(points.offsets ? offset : is_error ? points.replacement : point);
  }
  return absl::OkStatus();
}

absl::Status TakeApart(const op::text::FeatureValues& values, std::string_view x, PartSink& sink) {
  return ReadFeatureValues(x, values.type, sink);
}

absl::Status TakeApart(const op::text::FeatureSteps& /*steps*/, std::string_view x,
                       PartSink& sink) {
  return ReadFeatureSteps(x, sink);
}

absl::Status TakeElementApart(const op::text::Parts& parts, const Call& call, int64_t index,
                              PartSink& sink) {
  const std::string_view x = call.in<std::string_view>(0)[index];
  Interruption::Report(100 + 4 * std::ssize(x));
  const absl::Status status =
      std::visit([&](const auto& kind) { return TakeApart(kind, x, sink); }, parts);
  return status.ok() ? status : Annotate(status, Cat("element ", index));
}

MadeKernel Make(const op::CountParts& op, const KernelRequest& request) {
  return TextKernel(request, "count_parts",
                    [held = request.op, &op, count = request.in[0].count()](const Call& call) {
                      for (int64_t i = 0; i < count; ++i) {
                        PartSink sink;
                        INFER_RETURN_IF_ERROR(TakeElementApart(op.parts, call, i, sink));
                        call.out<int64_t>()[i] = sink.count();
                      }
                      return absl::OkStatus();
                    });
}

MadeKernel Make(const op::TakeParts& op, const KernelRequest& request) {
  return TextKernel(request, "take_parts",
                    [held = request.op, &op, count = request.in[0].count(),
                     total = request.out[0].count()](const Call& call) {
                      PartSink sink(call.outputs[0], total);
                      for (int64_t i = 0; i < count; ++i)
                        INFER_RETURN_IF_ERROR(TakeElementApart(op.parts, call, i, sink));
                      return sink.count() == total ? absl::OkStatus()
                                                   : Invalid("the strings have ", sink.count(),
                                                             " parts, not ", total);
                    });
}

}  // namespace

MadeKernel MakeParts(const KernelRequest& request) {
  return ForOneOf<op::CountParts, op::TakeParts>(request.op,
                                                 [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
