#include "server/formats/inflate.h"

#include <zlib.h>

#include <array>
#include <memory>
#include <utility>

#include "base/errors.h"

namespace infer::server {

absl::Status RequestTooLarge(int64_t most_bytes) {
  return Exhausted("the request is larger than --max_request_bytes, which is ", most_bytes);
}

absl::Status Inflate(std::string& data, int64_t most_bytes) {
  constexpr int kEitherHeader = 32;
  z_stream stream = {.next_in = reinterpret_cast<Bytef*>(data.data()),
                     .avail_in = static_cast<uInt>(data.size())};
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK)
    return Exhausted("no memory to unpack the request");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string plain;
  std::array<char, 32 << 10> part;
  for (int state = Z_OK; state != Z_STREAM_END || stream.avail_in > 0;) {
    if (state == Z_STREAM_END) inflateReset(&stream);  // gzip allows several members.
    stream.next_out = reinterpret_cast<Bytef*>(part.data());
    stream.avail_out = part.size();
    state = inflate(&stream, Z_NO_FLUSH);
    if (state != Z_OK && state != Z_STREAM_END) return Invalid("the compressed request is damaged");
    plain.append(part.data(), part.size() - stream.avail_out);
    if (std::ssize(plain) > most_bytes) return RequestTooLarge(most_bytes);
  }
  data = std::move(plain);
  return absl::OkStatus();
}

}  // namespace infer::server
