#ifndef INFER_SRC_SERVER_NET_HTTP_CONNECTION_H_
#define INFER_SRC_SERVER_NET_HTTP_CONNECTION_H_

#include <microhttpd.h>

#include <memory>
#include <optional>
#include <string_view>

#include "server/api/service.h"
#include "server/work/call.h"

namespace infer::server {

class HttpCall;

// Takes an HTTP connection through its requests, as libmicrohttpd calls back. It belongs to the
// thread of its loop.
class HttpConnection {
 public:
  // What it needs of that loop.
  class Loop {
   public:
    // From any thread: has the loop call Resume, unless the connection has gone.
    virtual void Post(std::shared_ptr<HttpCall> call) = 0;
    // Has it call HangUp if the client leaves, which libmicrohttpd does not see while it waits.
    virtual void WatchSocket(HttpConnection& connection, bool watch) = 0;

   protected:
    ~Loop() = default;
  };

  HttpConnection(Service& service, Loop& loop, MHD_Connection* handle);
  HttpConnection(const HttpConnection&) = delete;

  // When a request's first line has come.
  void BeginRequest();
  // Once with the head, once with each part of the body, and then with none until it has replied.
  MHD_Result Proceed(const char* method, const char* path, std::string_view part);
  void EndRequest();

  static void Resume(HttpCall& call);
  void HangUp();
  // Closes it if the client is too slow, or has been idle since before `idle_since`.
  void Inspect(Clock::time_point now, Clock::time_point idle_since);

  int socket() const { return socket_; }
  // It was answered before its body was read.
  bool left_unread() const { return left_unread_; }

 private:
  std::string_view Header(const char* name) const;
  MHD_Result Begin();
  void Append(std::string_view part);
  void Refuse(absl::Status status);
  void LimitSilence();
  MHD_Result Respond();

  Service& service_;
  Loop& loop_;
  MHD_Connection* const handle_;
  const int socket_;
  std::shared_ptr<HttpCall> call_;
  Clock::time_point since_ = Clock::now();  // When it began to be idle, to read or to reply.
  size_t moved_bytes_ = 0;                  // Since then.
  bool is_between_requests_ = false;
  bool limits_silence_ = false;
  bool suspended_ = false;
  bool left_unread_ = false;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_NET_HTTP_CONNECTION_H_
