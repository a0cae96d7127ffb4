#ifndef INFER_SRC_SERVER_SETTINGS_H_
#define INFER_SRC_SERVER_SETTINGS_H_

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace infer::server {

using Clock = std::chrono::steady_clock;

// The command line. Each field is named as its flag, and settings.cc says what it means.
struct Settings {
  std::string host;
  int64_t port = 8500;
  std::string grpc_socket_path;
  std::string grpc_channel_arguments;
  int64_t grpc_max_threads = 0;
  int64_t rest_api_port = 0;
  int64_t rest_api_num_threads = 0;
  int64_t rest_api_timeout_in_ms = 30'000;
  bool rest_api_enable_cors_support = false;
  bool rest_api_tls = false;
  std::string ssl_config_file;
  std::string monitoring_config_file;

  std::string model_name = "default";
  std::string model_base_path;
  std::string model_config_file;
  std::string model_roots;
  int64_t model_config_file_poll_wait_seconds = 0;
  int64_t file_system_poll_wait_seconds = 1;
  int64_t max_num_load_retries = 5;
  int64_t load_retry_interval_micros = 60'000'000;
  bool allow_version_labels_for_unavailable_models = false;
  std::string saved_model_tags;
  bool enable_model_warmup = true;
  int64_t num_request_iterations_for_warmup = 1;

  bool enable_batching = false;
  std::string batching_parameters_file;
  bool enable_per_model_batching_parameters = false;
  int64_t tensorflow_intra_op_parallelism = 0;
  std::string mixed_precision;
  bool enable_signature_method_name_check = false;
  bool enable_serialization_as_tensor_content = false;

  int64_t max_request_bytes = int64_t{128} << 20;
  int64_t max_tensor_bytes = int64_t{256} << 20;
  int64_t max_pending_bytes = int64_t{1} << 30;
  int64_t max_model_bytes = int64_t{32} << 30;
  int64_t max_queued_requests = 1024;
  int64_t max_connections = 4096;
  int64_t client_timeout_in_ms = 0;
  int64_t drain_timeout_in_ms = 25'000;

  bool help = false;
  bool version = false;

  // What a client is given to send a request, and to take a reply.
  std::chrono::milliseconds client_timeout() const;
};

// Logs a line for each flag that it does not know, and goes on, as TensorFlow Serving does.
absl::StatusOr<Settings> ParseFlags(std::span<const char* const> arguments);

std::string Usage();

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_SETTINGS_H_
