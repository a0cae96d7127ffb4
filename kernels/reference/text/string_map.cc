#include "ops/text/string_map.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "base/strings.h"
#include "kernels/codecs/text_libraries.h"
#include "kernels/codecs/utf8.h"
#include "kernels/interruption.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/text/hashes.h"
#include "kernels/reference/text/text_kernel.h"
#include "kernels/strided_view.h"
#include "kernels/string_heap.h"

namespace infer::reference {
namespace {

namespace text = op::text;

absl::string_view ForAbseil(std::string_view view) { return {view.data(), view.size()}; }

// In a message.
std::string Excerpt(std::string_view view) {
  constexpr size_t kLongest = 60;
  return Cat("'", absl::CHexEscape(ForAbseil(view.substr(0, kLongest))),
             view.size() > kLongest ? "...'" : "'");
}

absl::StatusOr<std::string_view> Joined(Strings parts, std::string_view separator,
                                        StringHeap& heap) {
  if (parts.size() < 2) return parts.empty() ? std::string_view() : parts[0];
  const size_t size =
      BlockBytes(parts) - parts.size_bytes() + (parts.size() - 1) * separator.size();
  INFER_ASSIGN_OR_RETURN(char* const start, heap.Take(size));
  char* next = std::ranges::copy(parts[0], start).out;
  for (const std::string_view part : parts.subspan(1))
    next = std::ranges::copy(part, std::ranges::copy(separator, next).out).out;
  Interruption::Report(static_cast<int64_t>(size + parts.size()));
  return std::string_view(start, size);
}

// One element of each operand, and of the result.
struct Place {
  template <typename T = std::string_view>
  T In(int operand = 0) const {
    return call.in<T>(operand)[operands[operand].OffsetOf(index)];
  }

  template <typename T>
  absl::Status Give(T value) const {
    call.out<T>()[index] = value;
    return absl::OkStatus();
  }
  template <typename T>
  absl::Status Give(const absl::StatusOr<T>& value) const {
    return value.ok() ? Give(*value) : value.status();
  }

  const Call& call;
  std::span<const StridedView> operands;
  ElementType first_type;
  StringHeap& heap;
  int64_t index = 0;
  // To be used again by each element.
  std::string spare;
  std::vector<std::string_view> spare_views;
};

absl::Status Compute(const text::Equal& /*f*/, Place& at) { return at.Give(at.In(0) == at.In(1)); }

absl::Status Compute(const text::Choose& /*f*/, Place& at) {
  return at.Give(at.In(at.In<uint8_t>(0) != 0 ? 1 : 2));
}

absl::Status Compute(const text::Join& f, Place& at) {
  at.spare_views.clear();
  for (int i = 0; i < std::ssize(at.operands); ++i) at.spare_views.push_back(at.In(i));
  return at.Give(Joined(at.spare_views, f.separator, at.heap));
}

int64_t LengthOf(std::string_view x, bool utf8) {
  return utf8 ? std::ranges::count_if(x, StartsCharacter) : std::ssize(x);
}

absl::Status Compute(const text::Length& f, Place& at) {
  return at.Give(LengthOf(at.In(), f.utf8));
}

absl::Status Compute(const text::ChangeCase& f, Place& at) {
  at.spare = at.In();
  if (f.utf8 && !std::ranges::all_of(at.spare, absl::ascii_isascii)) {
    if (!f.one_to_one) {
      at.spare.clear();
      codecs::AppendMended(at.In(), at.spare);
    }
    INFER_RETURN_IF_ERROR(f.one_to_one ? codecs::ChangeCaseOfEach(at.spare, f.upper)
                                       : codecs::ChangeCase(at.spare, f.upper));
  } else if (f.upper) {
    absl::AsciiStrToUpper(&at.spare);
  } else {
    absl::AsciiStrToLower(&at.spare);
  }
  return at.Give(at.heap.Keep(at.spare));
}

absl::Status Compute(const text::Strip& /*f*/, Place& at) {
  const absl::string_view stripped = absl::StripAsciiWhitespace(ForAbseil(at.In()));
  return at.Give(std::string_view(stripped.data(), stripped.size()));
}

absl::Status Compute(const text::Substring& f, Place& at) {
  // The bytes of the first `count` units, or of all.
  const auto bytes_of = [&](std::string_view x, uint64_t count) {
    if (!f.utf8) return std::min<size_t>(count, x.size());
    size_t bytes = 0;
    while (bytes < x.size() && ((bytes > 0 && !StartsCharacter(x[bytes])) || count-- > 0)) ++bytes;
    return bytes;
  };
  std::string_view x = at.In();
  // Stray bytes at the start count as a character here.
  const int64_t length = x.empty() ? 0 : 1 + LengthOf(x.substr(1), f.utf8);
  const auto start = at.In<int64_t>(1);
  if (start < -length || start > length)
    return Invalid("position ", start, " is outside ", Excerpt(x));
  x.remove_prefix(bytes_of(x, start < 0 ? start + length : start));
  return at.Give(x.substr(0, bytes_of(x, at.In<int64_t>(2))));
}

absl::Status Compute(const text::Matches& f, Place& at) {
  return at.Give(f.regex.MatchesWhole(at.In()));
}

absl::Status Compute(const text::Replace& f, Place& at) {
  // At worst it rewrites at every byte, and each group in the rewrite repeats the whole string.
  INFER_RETURN_IF_ERROR(at.heap.CheckRoomFor((at.In().size() + 1) * (f.rewrite.size() + 1)));
  f.regex.Replace(at.spare = at.In(), f.rewrite, f.all);
  return at.Give(at.heap.Keep(at.spare));
}

absl::Status Compute(const text::ToBase64& f, Place& at) {
  absl::WebSafeBase64Escape(ForAbseil(at.In()), &at.spare);
  if (f.pad) at.spare.resize(RoundUp(std::ssize(at.spare), 4), '=');
  return at.Give(at.heap.Keep(at.spare));
}

absl::Status Compute(const text::FromBase64& /*f*/, Place& at) {
  // Abseil would pass over these.
  if (at.In().find_first_of(". \t\n\v\f\r") == std::string_view::npos &&
      absl::WebSafeBase64Unescape(ForAbseil(at.In()), &at.spare))
    return at.Give(at.heap.Keep(at.spare));
  return Invalid(Excerpt(at.In()), " is not base64 in the alphabet for URLs, with - and _");
}

absl::Status Compute(const text::Hash& f, Place& at) {
  if (f.kind == text::Hash::Kind::kFingerprint) return at.Give(codecs::Fingerprint(at.In()));
  return at.Give(f.kind == text::Hash::Kind::kSip ? SipHash24(at.In(), f.key)
                                                  : MurmurHash64(at.In(), f.key[0]));
}

absl::Status Compute(const text::Format& f, Place& at) {
  const double real = LoadReal(at.first_type, at.call.inputs[0], at.index);
  const int64_t integer = LoadInteger(at.first_type, at.call.inputs[0], at.index);
  const auto natural = static_cast<uint64_t>(integer);
  const absl::FormatArg number = IsFloat(at.first_type)      ? absl::FormatArg(real)
                                 : IsUnsigned(at.first_type) ? absl::FormatArg(natural)
                                                             : absl::FormatArg(integer);
  at.spare.clear();
  if (!absl::FormatUntyped(&at.spare, absl::UntypedFormatSpec(f.format), {number}))
    return Invalid("the format '", f.format, "' does not fit ", at.first_type);
  return at.Give(at.heap.Keep(at.spare));
}

absl::Status Compute(const text::Parse& f, Place& at) {
  const absl::string_view x = ForAbseil(at.In());
  void* const out = at.call.outputs[0];
  bool fits = false;
  if (f.to == ElementType::kF32) {
    fits = absl::SimpleAtof(x, at.call.out<float>() + at.index);
  } else if (f.to == ElementType::kU64) {
    fits = absl::SimpleAtoi(x, at.call.out<uint64_t>() + at.index);
  } else if (double real = 0; IsFloat(f.to)) {
    fits = absl::SimpleAtod(x, &real);
    StoreReal(f.to, out, at.index, real);
  } else if (int64_t integer = 0; absl::SimpleAtoi(x, &integer)) {
    StoreInteger(f.to, out, at.index, integer);
    fits = LoadInteger(f.to, out, at.index) == integer;
  }
  return fits ? absl::OkStatus() : Invalid(Excerpt(at.In()), " is no number of the type ", f.to);
}

absl::Status Compute(const text::Encode& /*f*/, Place& at) {
  at.spare.clear();
  if (codecs::AppendCodePoint(at.In<int32_t>(), at.spare)) return at.Give(at.heap.Keep(at.spare));
  return Invalid(at.In<int32_t>(), " is no code point of Unicode");
}

MadeKernel Make(const op::StringMap& op, const KernelRequest& request) {
  std::pmr::vector<StridedView> operands(request.memory());
  for (int i = 0; i < request.in.size(); ++i)
    operands.push_back(StridedView::Broadcast(request.in[i].shape, request.out[0].shape));
  // The copy of the op keeps its attributes alive.
  return TextKernel(
      request, "string_map",
      [held = request.op, &op, operands = std::move(operands), type = request.in[0].type,
       count = request.out[0].count(), heap = request.strings](const Call& call) {
        Place at = {call, operands, type, *heap};
        return std::visit(
            [&](const auto& function) {
              for (; at.index < count; ++at.index) {
                Interruption::Report(200 + (IsString(type) ? 8 * std::ssize(at.In()) : 0));
                INFER_RETURN_IF_ERROR(Compute(function, at));
              }
              return absl::OkStatus();
            },
            op.function);
      });
}

MadeKernel Make(const op::JoinRuns& op, const KernelRequest& request) {
  return TextKernel(
      request, "join_runs",
      [op, count = request.in[0].count(), runs = request.out[0].count(),
       of_bytes = !IsString(request.in[0].type),
       heap = request.strings](const Call& call) -> absl::Status {
        const auto* starts = call.in<int64_t>(1);
        for (int64_t run = 0; run < runs; ++run) {
          const int64_t begin = starts[run];
          const int64_t end = starts[run + 1];
          if (begin < 0 || end < begin || end > count)
            return Invalid("a run cannot go from ", begin, " to ", end, " among ", count,
                           " strings");
          INFER_ASSIGN_OR_RETURN(
              call.out<std::string_view>()[run],
              of_bytes ? heap->Keep(std::string_view(
                             static_cast<const char*>(call.inputs[0]) + begin, end - begin))
                       : Joined(StringsAt(call.inputs[0], count).subspan(begin, end - begin),
                                op.separator, *heap));
        }
        return absl::OkStatus();
      });
}

MadeKernel Make(const op::RankStrings& /*op*/, const KernelRequest& request) {
  return TextKernel(request, "rank_strings", [count = request.in[0].count()](const Call& call) {
    const Strings all = StringsAt(call.inputs[0], count);
    const auto less = [](std::string_view a, std::string_view b) {
      Interruption::Report(10);
      return a < b;
    };
    std::vector sorted(all.begin(), all.end());
    std::ranges::sort(sorted, less);
    for (int64_t i = 0; i < count; ++i)
      call.out<int64_t>()[i] = std::ranges::lower_bound(sorted, all[i], less) - sorted.begin();
    return absl::OkStatus();
  });
}

}  // namespace

MadeKernel MakeStringMap(const KernelRequest& request) {
  return ForOneOf<op::StringMap, op::JoinRuns, op::RankStrings>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
