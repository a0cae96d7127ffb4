#include "server/formats/inflate.h"

#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <utility>

#include "base/errors.h"

namespace infer::server {

absl::Status RequestTooLarge(int64_t most_bytes) {
  return Exhausted("the request is larger than --max_request_bytes, which is ", most_bytes);
}

absl::Status Inflate(std::string& data, int64_t most_bytes) {
  google::protobuf::io::ArrayInputStream packed(data.data(), static_cast<int>(data.size()));
  google::protobuf::io::GzipInputStream stream(&packed);
  std::string plain;
  const void* part = nullptr;
  for (int size = 0; stream.Next(&part, &size);) {
    if (std::ssize(plain) + size > most_bytes) return RequestTooLarge(most_bytes);
    plain.append(static_cast<const char*>(part), size);
  }
  if (stream.ZlibErrorCode() != Z_STREAM_END) return Invalid("the compressed request is damaged");
  data = std::move(plain);
  return absl::OkStatus();
}

}  // namespace infer::server
