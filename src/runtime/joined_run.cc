#include "runtime/joined_run.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <optional>
#include <random>

#include "base/elements.h"
#include "base/errors.h"
#include "base/strings.h"
#include "runtime/ports.h"

namespace infer {
namespace {

int64_t RowsOf(std::span<const RequestViews> requests) {
  int64_t rows = 0;
  for (const RequestViews request : requests) rows += request[0].shape[0];
  return rows;
}

absl::Status FeedJoined(Session& session, std::span<const RequestViews> requests) {
  for (size_t i = 0; i < requests[0].size(); ++i) {
    const ElementType type = requests[0][i].type;
    Shape shape = requests[0][i].shape;
    shape[0] = RowsOf(requests);
    if (IsString(type)) {
      std::vector<std::string_view> strings;
      for (const RequestViews request : requests)
        std::ranges::copy(StringsAt(request[i].data, request[i].size), std::back_inserter(strings));
      INFER_RETURN_IF_ERROR(session.Feed(i, strings, shape));
      continue;
    }
    INFER_ASSIGN_OR_RETURN(const std::span<std::byte> buffer, session.InputRaw(i, type, &shape));
    std::byte* next = buffer.data();
    for (const RequestViews request : requests) {
      next = std::copy_n(static_cast<const std::byte*>(request[i].data),
                         request[i].size * SizeOf(type), next);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::vector<Tensor>>> SplitOutputs(
    const Session& session, std::span<const RequestViews> requests) {
  const int64_t rows = RowsOf(requests);
  std::vector<std::vector<Tensor>> results(requests.size());
  for (size_t i = 0; i < session.model().outputs().size(); ++i) {
    INFER_ASSIGN_OR_RETURN(const TensorView whole, session.OutputView(i));
    Shape shape = whole.shape;
    if (shape.empty() || shape[0] != rows) {
      return Invalid("output '", session.model().outputs()[i].name, "' is ", shape, " for ", rows,
                     " rows, so its axis 0 is not the batch");
    }
    const auto* next = static_cast<const std::byte*>(whole.data);
    for (size_t index = 0; index < requests.size(); ++index) {
      shape[0] = requests[index][0].shape[0];
      INFER_ASSIGN_OR_RETURN(
          Tensor part, Tensor::Copy({whole.type, shape, next, static_cast<size_t>(Count(shape))}));
      next += part.bytes();
      results[index].push_back(std::move(part));
    }
  }
  return results;
}

absl::Status CheckFreeAxis(std::string_view kind, const PortInfo& port) {
  if (!port.shape || (!port.shape->empty() && port.shape->front() == kUnknownDim)) {
    return absl::OkStatus();
  }
  return Invalid("a Batcher needs a free axis 0, but ", kind, " '", port.name, "' is ",
                 *port.shape);
}

// One row of every input, or nothing if it has strings, a rank is unknown or it is too large to
// try.
std::optional<std::vector<Tensor>> MadeUpRow(const Model& model, std::minstd_rand& dice) {
  constexpr int64_t kOpenSize = 8;
  constexpr int64_t kLargestRow = 1 << 24;
  std::vector<Tensor> row;
  for (const PortInfo& input : model.inputs()) {
    if (!input.shape || IsString(input.type)) return std::nullopt;
    Shape shape = *input.shape;
    shape[0] = 1;
    std::ranges::replace(shape, kUnknownDim, kOpenSize);
    if (CheckedCount(shape).value_or(kMaxElements) > kLargestRow) return std::nullopt;
    Tensor& tensor = row.emplace_back(Tensor::Allocate(input.type, shape).value_or(Tensor()));
    if (!tensor) return std::nullopt;
    for (int64_t i = 0; i < Count(shape); ++i) {
      // 0 and 1 are valid as indices and as masks.
      const auto steps = static_cast<double>(dice() % (IsFloat(input.type) ? 1024 : 2));
      StoreReal(input.type, tensor.mutable_data(), i, IsFloat(input.type) ? steps / 1024 : steps);
    }
  }
  return row;
}

// Runs one row beside another twice, to tell a model that is random, and then beside a third.
absl::StatusOr<bool> CheckRowsAreApart(Session& session) {
  std::minstd_rand dice;
  std::array<std::vector<Tensor>, 3> rows;
  std::array<std::vector<TensorView>, 3> views;
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = MadeUpRow(session.model(), dice).value_or(std::vector<Tensor>());
    if (rows[i].empty()) return false;
    for (const Tensor& tensor : rows[i]) views[i].push_back(tensor.view());
  }
  std::vector<std::vector<Tensor>> results;
  const RunOptions options = {.deadline =
                                  std::chrono::steady_clock::now() + std::chrono::seconds(2)};
  for (const int neighbour : {1, 1, 2}) {
    const RequestViews pair[] = {views[0], views[neighbour]};
    if (!FeedJoined(session, pair).ok() || !session.Run(options).ok()) return false;
    INFER_ASSIGN_OR_RETURN(auto parts, SplitOutputs(session, pair));
    results.push_back(std::move(parts.front()));
  }
  for (size_t i = 0; i < results[0].size(); ++i) {
    if (!DifferBeyondRounding(results[0][i], results[1][i]) &&
        DifferBeyondRounding(results[0][i], results[2][i])) {
      return Invalid("a Batcher needs rows that are independent, but a row of output '",
                     session.model().outputs()[i].name, "' changes with the other rows");
    }
  }
  return true;
}

}  // namespace

bool DifferBeyondRounding(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return true;
  if (IsString(a.type()))
    return !std::ranges::equal(a.values<std::string_view>(), b.values<std::string_view>());
  double largest = 0;
  double difference = 0;
  for (int64_t i = 0; i < Count(a.shape()); ++i) {
    largest = std::fmax(largest, std::abs(RealAt(a, i)));
    difference = std::fmax(difference, std::abs(RealAt(a, i) - RealAt(b, i)));
  }
  return difference > 1e-3 * largest;
}

absl::StatusOr<bool> CheckJoinable(Session& session) {
  const Model& model = session.model();
  if (model.inputs().empty()) return Invalid("a Batcher needs a model with an input");
  if (!model.variables().empty()) {
    return Invalid("a Batcher needs rows that are independent, but a Run changes the variable '",
                   model.variables()[0].name, "'");
  }
  for (const PortInfo& port : model.inputs()) INFER_RETURN_IF_ERROR(CheckFreeAxis("input", port));
  for (const PortInfo& port : model.outputs()) INFER_RETURN_IF_ERROR(CheckFreeAxis("output", port));
  return CheckRowsAreApart(session);
}

absl::StatusOr<int64_t> CheckRequest(const Model& model, RequestViews request) {
  if (request.size() != model.inputs().size()) {
    return Invalid("the model has ", model.inputs().size(), " inputs, and the request ",
                   request.size());
  }
  for (size_t i = 0; i < request.size(); ++i) {
    const PortInfo& input = model.inputs()[i];
    const TensorView& view = request[i];
    const Shape shape = view.shape;
    if (view.type != input.type) {
      return Invalid("input '", input.name, "' is ", input.type, ", not ", view.type);
    }
    INFER_ASSIGN_OR_RETURN(const int64_t count, CheckShape(input, shape));
    if (std::cmp_not_equal(count, view.size) || (count > 0 && view.data == nullptr)) {
      return Invalid("input '", input.name, "' as ", shape, " takes ", count, " elements, not ",
                     view.data != nullptr ? view.size : 0);
    }
    if (shape.empty() || shape[0] < 1 || shape[0] != request[0].shape[0]) {
      return Invalid("input '", input.name, "' is ", shape,
                     ", but all inputs need the same number of rows, and at least one");
    }
  }
  return request[0].shape[0];
}

bool CanJoin(RequestViews a, RequestViews b) {
  return std::ranges::equal(a, b, [](const TensorView& x, const TensorView& y) {
    return std::ranges::equal(x.shape.subspan(1), y.shape.subspan(1));
  });
}

absl::StatusOr<std::vector<std::vector<Tensor>>> RunJoined(Session& session,
                                                           std::span<const RequestViews> requests,
                                                           const RunOptions& options) {
  INFER_RETURN_IF_ERROR(FeedJoined(session, requests));
  INFER_RETURN_IF_ERROR(session.Run(options));
  return SplitOutputs(session, requests);
}

}  // namespace infer
