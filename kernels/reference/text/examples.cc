#include "ops/text/examples.h"

#include <algorithm>

#include "base/errors.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/text/features.h"
#include "kernels/reference/text/text_kernel.h"

namespace infer::reference {
namespace {

MadeKernel Make(const op::FindFeatures& op, const KernelRequest& request) {
  return TextKernel(request, "find_features",
                    [held = request.op, &op, count = request.in[0].count()](const Call& call) {
                      const auto keys = static_cast<int>(op.keys.size());
                      for (int key = 0; key < keys; ++key) {
                        std::fill_n(call.out<std::string_view>(key), count, std::string_view());
                        if (op.lists) std::fill_n(call.out<bool>(keys + key), count, false);
                      }
                      for (int64_t i = 0; i < count; ++i) {
                        const auto note = [&](std::string_view name, std::string_view feature) {
                          const auto found = std::lower_bound(op.keys.begin(), op.keys.end(), name);
                          if (found == op.keys.end() || *found != name) return;
                          const auto key = static_cast<int>(found - op.keys.begin());
                          call.out<std::string_view>(key)[i] = feature;
                          if (op.lists) call.out<bool>(keys + key)[i] = true;
                        };
                        const absl::Status read =
                            ForEachFeature(call.in<std::string_view>(0)[i], op.lists, note);
                        if (!read.ok()) return Annotate(read, Cat("example ", i));
                      }
                      return absl::OkStatus();
                    });
}

MadeKernel Make(const op::DenseFeature& op, const KernelRequest& request) {
  const ElementType type = request.in[1].type;
  const auto read_row = [op, type, has_usual = request.in[1].count() > 0](const Call& call,
                                                                          int64_t row) {
    const std::string_view feature = call.in<std::string_view>(0)[row];
    const size_t bytes = op.count * SizeOf(type);
    std::byte* out = call.out<std::byte>() + row * bytes;
    if (feature.empty()) {
      if (!has_usual) return Invalid("it is missing, and has no default");
      std::copy_n(call.in<std::byte>(1), bytes, out);
      return absl::OkStatus();
    }
    PartSink sink(out, op.count);
    INFER_RETURN_IF_ERROR(ReadFeatureValues(feature, type, sink));
    return sink.count() == op.count ? absl::OkStatus()
                                    : Invalid("it has ", sink.count(), " values, not ", op.count);
  };
  return TextKernel(request, "dense_feature",
                    [read_row, key = op.key, rows = request.in[0].count()](const Call& call) {
                      for (int64_t row = 0; row < rows; ++row) {
                        const absl::Status read = read_row(call, row);
                        if (!read.ok())
                          return Annotate(read, Cat("feature '", key, "' of example ", row));
                      }
                      return absl::OkStatus();
                    });
}

}  // namespace

MadeKernel MakeExamples(const KernelRequest& request) {
  return ForOneOf<op::FindFeatures, op::DenseFeature>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
