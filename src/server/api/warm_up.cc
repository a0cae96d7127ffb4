#include "server/api/warm_up.h"

#include <cstring>
#include <filesystem>
#include <string>
#include <utility>

#include "base/crc32c.h"
#include "base/errors.h"
#include "base/whole_file.h"
#include "server/api/tf_examples.h"
#include "server/api/tf_predict.h"
#include "tf_serving.pb.h"

namespace infer::server {
namespace {

constexpr int kMostRecords = 1000;

// Takes `size` bytes and the checksum that follows them.
absl::StatusOr<std::string_view> TakeChecked(std::string_view& rest, uint64_t size) {
  uint32_t checksum = 0;
  if (rest.size() < sizeof(checksum) || size > rest.size() - sizeof(checksum))
    return Invalid("it is cut short");
  const std::string_view bytes = rest.substr(0, size);
  std::memcpy(&checksum, rest.data() + size, sizeof(checksum));
  rest.remove_prefix(size + sizeof(checksum));
  if (checksum != MaskedCrc32c(bytes)) return Invalid("it is damaged, compressed or no TFRecord");
  return bytes;
}

absl::StatusOr<Request> RequestIn(const tensorflow::serving::PredictionLog& log,
                                  const Settings& settings) {
  if (log.has_predict_log()) return ReadPredict(settings, log.predict_log().request());
  if (log.has_classify_log()) return ReadClassify(settings, log.classify_log().request());
  if (log.has_regress_log()) return ReadRegress(settings, log.regress_log().request());
  if (log.has_multi_inference_log())
    return ReadMultiInference(settings, log.multi_inference_log().request());
  return Unsupported("it is no log of Predict, Classify, Regress or MultiInference");
}

absl::Status ReplayNext(std::string_view& rest, const Version& version, const Settings& settings) {
  uint64_t size = 0;
  INFER_ASSIGN_OR_RETURN(const std::string_view length, TakeChecked(rest, sizeof(size)));
  std::memcpy(&size, length.data(), sizeof(size));
  INFER_ASSIGN_OR_RETURN(const std::string_view record, TakeChecked(rest, size));
  INFER_ASSIGN_OR_RETURN(const auto log, Parsed<tensorflow::serving::PredictionLog>::From(
                                             record, settings.max_tensor_bytes));
  for (int64_t i = 0; i < settings.num_request_iterations_for_warmup; ++i) {
    INFER_ASSIGN_OR_RETURN(const Request request, RequestIn(*log, settings));
    INFER_RETURN_IF_ERROR(request.inference->Decode(version));
    INFER_RETURN_IF_ERROR(request.inference->Run({}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WarmUp(const Version& version, const Settings& settings) {
  const std::string path = version.path + "/assets.extra/tf_serving_warmup_requests";
  if (!settings.enable_model_warmup || !std::filesystem::exists(path)) return absl::OkStatus();
  INFER_ASSIGN_OR_RETURN(const std::string records, ReadWholeFile(path));
  const absl::Status status = ReplayRecords(records, version, settings);
  return status.ok() ? status : Annotate(status, path);
}

absl::Status ReplayRecords(std::string_view records, const Version& version,
                           const Settings& settings) {
  for (int count = 0; !records.empty(); ++count) {
    if (count == kMostRecords) return Invalid("it has more than ", kMostRecords, " records");
    const absl::Status status = ReplayNext(records, version, settings);
    if (!status.ok()) return Annotate(status, Cat("record ", count + 1));
  }
  return absl::OkStatus();
}

}  // namespace infer::server
