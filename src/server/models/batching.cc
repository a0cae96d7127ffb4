#include "server/models/batching.h"

#include <algorithm>
#include <functional>

#include "base/errors.h"
#include "server/formats/text_proto.h"
#include "tf_serving_config.pb.h"

namespace infer::server {

absl::StatusOr<Batching> ReadBatching(const std::string& path) {
  tensorflow::serving::BatchingParameters file;
  INFER_RETURN_IF_ERROR(ReadTextProto(path, file));
  absl::Status status;
  const auto value_of = [&](const std::string& name, int64_t usual, int64_t least, int64_t most) {
    const auto* field = file.GetDescriptor()->FindFieldByName(name);
    if (!file.GetReflection()->HasField(file, field)) return usual;
    const int64_t value = static_cast<const google::protobuf::Int64Value&>(
                              file.GetReflection()->GetMessage(file, field))
                              .value();
    if (value < least || value > most)
      status.Update(
          Invalid(path, ": ", name, " is ", value, "; expected from ", least, " to ", most));
    return value;
  };
  constexpr int64_t kMost = int64_t{1} << 31;
  constexpr std::chrono::microseconds kLongestWait = std::chrono::days(1);
  Batching batching;
  batching.request_rows = value_of("max_batch_size", batching.request_rows, 1, kMost);
  batching.batch_rows = file.enable_large_batch_splitting().value()
                            ? value_of("max_execution_batch_size", batching.request_rows, 1, kMost)
                            : batching.request_rows;
  batching.wait =
      std::chrono::microseconds(value_of("batch_timeout_micros", 0, 0, kLongestWait.count()));
  batching.queued_batches = value_of("max_enqueued_batches", batching.queued_batches, 1, kMost);
  batching.running_batches = value_of("num_batch_threads", batching.running_batches, 1, kMost);
  INFER_RETURN_IF_ERROR(status);
  // Nothing is padded to these, since any size is as quick. But a file that TensorFlow Serving
  // would refuse is likely to be mistaken.
  const auto& sizes = file.allowed_batch_sizes();
  if (!sizes.empty() &&
      (*sizes.rbegin() != batching.batch_rows ||
       std::adjacent_find(sizes.begin(), sizes.end(), std::greater_equal()) != sizes.end()))
    return Invalid(path, ": allowed_batch_sizes must rise to the largest batch, ",
                   batching.batch_rows);
  return batching;
}

}  // namespace infer::server
