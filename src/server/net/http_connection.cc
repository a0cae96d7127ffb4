#include "server/net/http_connection.h"

#include <sys/socket.h>

#include <string>
#include <thread>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/errors.h"
#include "server/api/rest_routes.h"
#include "server/formats/inflate.h"
#include "server/formats/json.h"
#include "server/log.h"
#include "server/net/transport.h"

namespace infer::server {

class HttpCall final : public Call, public std::enable_shared_from_this<HttpCall> {
 public:
  HttpCall(ByteBudget& budget, HttpConnection::Loop& loop, HttpConnection* owner)
      : Call(budget), connection(owner), loop_(loop) {}

  void Answer(absl::StatusOr<Reply> reply) override {
    answer = std::move(reply);
    if (std::this_thread::get_id() == thread_) {
      is_answered = true;
    } else {
      loop_.Post(shared_from_this());
    }
  }

  absl::StatusOr<Reply> answer = Reply();
  // These are for the loop's thread, which may read the answer once this is set.
  bool is_answered = false;
  HttpConnection* connection;

 private:
  HttpConnection::Loop& loop_;
  const std::thread::id thread_ = std::this_thread::get_id();
};

namespace {

unsigned HttpCodeOf(const absl::Status& status, const Settings& settings) {
  constexpr unsigned kClientLeft = 499;
  switch (status.code()) {
    using enum absl::StatusCode;
    case kOk:
      return MHD_HTTP_OK;
    case kCancelled:
      return kClientLeft;
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return MHD_HTTP_BAD_REQUEST;
    case kNotFound:
      return MHD_HTTP_NOT_FOUND;
    case kPermissionDenied:
      return MHD_HTTP_FORBIDDEN;
    case kResourceExhausted:
      return status == RequestTooLarge(settings.max_request_bytes) ? MHD_HTTP_CONTENT_TOO_LARGE
                                                                   : MHD_HTTP_TOO_MANY_REQUESTS;
    case kUnimplemented:
      return MHD_HTTP_NOT_IMPLEMENTED;
    case kUnavailable:
      return MHD_HTTP_SERVICE_UNAVAILABLE;
    case kDeadlineExceeded:
      return MHD_HTTP_GATEWAY_TIMEOUT;
    default:
      return MHD_HTTP_INTERNAL_SERVER_ERROR;
  }
}

constexpr const char* kJsonBytesHeader = "Inference-Header-Content-Length";

}  // namespace

HttpConnection::HttpConnection(Service& service, Loop& loop, MHD_Connection* handle)
    : service_(service),
      loop_(loop),
      handle_(handle),
      socket_(MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd) {}

std::string_view HttpConnection::Header(const char* name) const {
  const char* value = MHD_lookup_connection_value(handle_, MHD_HEADER_KIND, name);
  return value == nullptr ? "" : value;
}

// Only libmicrohttpd sees a large body or reply stall, whose allowance would last for long.
void HttpConnection::LimitSilence() {
  constexpr size_t kLarge = 64 << 10;
  if (std::exchange(limits_silence_, moved_bytes_ > kLarge) == (moved_bytes_ > kLarge)) return;
  const auto time = std::chrono::ceil<std::chrono::seconds>(service_.settings.client_timeout());
  MHD_set_connection_option(handle_, MHD_CONNECTION_OPTION_TIMEOUT,
                            static_cast<unsigned>(limits_silence_ ? time.count() + 1 : 0));
}

void HttpConnection::BeginRequest() {
  if (std::exchange(is_between_requests_, false)) since_ = Clock::now();
}

MHD_Result HttpConnection::Proceed(const char* method, const char* path, std::string_view part) {
  if (!call_) return Begin();
  if (!part.empty()) {
    if (!call_->is_answered) Append(part);
    return MHD_YES;
  }
  if (!call_->is_answered) {
    call_->arrival = Clock::now();
    if (const int64_t time = service_.settings.rest_api_timeout_in_ms; time > 0)
      call_->deadline = call_->arrival + std::chrono::milliseconds(time);
    HandleRest(service_,
               {method, path, Header(MHD_HTTP_HEADER_CONTENT_ENCODING), Header(kJsonBytesHeader)},
               call_);
  }
  if (call_->is_answered) return Respond();
  suspended_ = true;
  MHD_suspend_connection(handle_);
  loop_.WatchSocket(*this, true);
  return MHD_YES;
}

MHD_Result HttpConnection::Begin() {
  call_ = std::make_shared<HttpCall>(service_.pending, loop_, this);
  since_ = Clock::now();
  const std::string_view text = Header(MHD_HTTP_HEADER_CONTENT_LENGTH);
  uint64_t length = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &length)) return MHD_YES;
  if (std::cmp_less_equal(length, service_.settings.max_request_bytes)) {
    call_->body.reserve(length);  // It takes no memory until the bytes come.
    return MHD_YES;
  }
  Refuse(RequestTooLarge(service_.settings.max_request_bytes));
  left_unread_ = true;
  return Respond();
}

void HttpConnection::Append(std::string_view part) {
  const int64_t most = service_.settings.max_request_bytes;
  const absl::Status status = std::ssize(call_->body) + std::ssize(part) > most
                                  ? RequestTooLarge(most)
                                  : call_->lease.Grow(std::ssize(part));
  // No reply can be sent in the middle of a body, so the rest of it is passed over.
  if (!status.ok()) return Refuse(status);
  call_->body += part;
  moved_bytes_ += part.size();
  LimitSilence();
}

void HttpConnection::Refuse(absl::Status status) {
  std::string().swap(call_->body);
  call_->lease.Set(0);
  call_->Answer(std::move(status));
}

MHD_Result HttpConnection::Respond() {
  const unsigned code = HttpCodeOf(call_->answer.status(), service_.settings);
  if (!call_->answer.ok())
    call_->answer = Reply{Cat(R"({"error":)", Quoted(MessageOf(call_->answer.status())), "}")};
  Reply& reply = *call_->answer;
  std::string().swap(call_->body);
  call_->lease.Set(std::ssize(reply.body));
  since_ = Clock::now();
  moved_bytes_ = reply.body.size();
  LimitSilence();

  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_PERSISTENT),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  const auto add = [&](const char* name, const char* value) {
    MHD_add_response_header(response.get(), name, value);
  };
  add(MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type);
  if (reply.json_bytes) add(kJsonBytesHeader, Cat(*reply.json_bytes).c_str());
  if (service_.catalog.draining()) add(MHD_HTTP_HEADER_CONNECTION, "close");
  if (service_.settings.rest_api_enable_cors_support) {
    add("Access-Control-Allow-Origin", "*");
    add("Access-Control-Allow-Methods", "POST, GET");
    add("Access-Control-Allow-Headers", "Content-Type");
  }
  return MHD_queue_response(handle_, code, response.get());
}

void HttpConnection::EndRequest() {
  if (call_) call_->connection = nullptr;
  call_.reset();
  since_ = Clock::now();
  moved_bytes_ = 0;
  is_between_requests_ = true;
  LimitSilence();
}

void HttpConnection::Resume(HttpCall& call) {
  call.is_answered = true;
  HttpConnection* const self = call.connection;
  if (self == nullptr || !std::exchange(self->suspended_, false)) return;
  self->since_ = Clock::now();
  self->loop_.WatchSocket(*self, false);
  MHD_resume_connection(self->handle_);
}

void HttpConnection::HangUp() {
  if (suspended_) service_.scheduler.Cancel(*call_);
}

void HttpConnection::Inspect(Clock::time_point now, Clock::time_point idle_since) {
  const int timeouts = is_between_requests_ ? kIdleTimeouts : 1;
  const bool is_slow =
      now > since_ + service_.settings.client_timeout() * timeouts + AllowanceFor(moved_bytes_);
  if (!suspended_ && (is_slow || (!call_ && since_ < idle_since))) shutdown(socket_, SHUT_RDWR);
}

}  // namespace infer::server
