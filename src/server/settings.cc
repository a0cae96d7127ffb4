#include "server/settings.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <type_traits>
#include <variant>

#include "absl/flags/marshalling.h"
#include "base/errors.h"
#include "server/log.h"

namespace infer::server {
namespace {

constexpr int64_t kMostInt = std::numeric_limits<int32_t>::max();
constexpr int64_t kMostLong = int64_t{1} << 50;

struct Flag {
  std::string_view name;
  std::variant<bool Settings::*, int64_t Settings::*, std::string Settings::*> field;
  std::string_view meaning;
  int64_t least = 0;
  int64_t most = kMostInt;
};

#define INFER_FLAG(name, ...) {#name, &Settings::name, __VA_ARGS__}
constexpr Flag kFlags[] = {
    INFER_FLAG(host, "The address to listen on; all if empty."),
    INFER_FLAG(port, "For gRPC; 0 is none.", 0, 65535),
    INFER_FLAG(grpc_socket_path, "A UNIX socket for gRPC, beside the port."),
    INFER_FLAG(grpc_channel_arguments, "KEY=VALUE,... for the gRPC library."),
    INFER_FLAG(grpc_max_threads, "Fewer network threads than the CPU budget."),
    INFER_FLAG(rest_api_port, "For REST; 0 is none.", 0, 65535),
    INFER_FLAG(rest_api_num_threads, "Fewer network threads than the CPU budget."),
    INFER_FLAG(rest_api_timeout_in_ms, "The deadline of each REST request; 0 is none."),
    INFER_FLAG(rest_api_enable_cors_support, "Lets any web page call the REST port."),
    INFER_FLAG(rest_api_tls, "Applies ssl_config_file to the REST port too."),
    INFER_FLAG(ssl_config_file, "An SSLConfig, for the gRPC port."),
    INFER_FLAG(monitoring_config_file, "A MonitoringConfig, for Prometheus."),
    INFER_FLAG(model_name, "Of the one model, without model_config_file."),
    INFER_FLAG(model_base_path, "The folder of its numbered versions."),
    INFER_FLAG(model_config_file, "A ModelServerConfig."),
    INFER_FLAG(model_roots, "DIR,... under which a reload may name paths, beside the base paths."),
    INFER_FLAG(model_config_file_poll_wait_seconds, "0 reads it once.", -1),
    INFER_FLAG(file_system_poll_wait_seconds, "0 looks for versions once.", -1),
    INFER_FLAG(max_num_load_retries, "Of a version whose files do not change; -1 is no end.", -1),
    INFER_FLAG(load_retry_interval_micros, "Between those.", -1, kMostLong),
    INFER_FLAG(allow_version_labels_for_unavailable_models, "For labels that are new."),
    INFER_FLAG(saved_model_tags, "TAG,... of the graph to load; if empty, the one for serving."),
    INFER_FLAG(enable_model_warmup, "Runs each version before it serves."),
    INFER_FLAG(num_request_iterations_for_warmup, "Runs of each warm-up record."),
    INFER_FLAG(enable_batching, "Joins requests along their first axis."),
    INFER_FLAG(batching_parameters_file, "A BatchingParameters."),
    INFER_FLAG(enable_per_model_batching_parameters, "Reads a version's batching_params.pbtxt."),
    INFER_FLAG(tensorflow_intra_op_parallelism, "Fewer threads for one run than the CPU budget.",
               -1),
    {"tensorflow_session_parallelism", &Settings::tensorflow_intra_op_parallelism, "The same."},
    INFER_FLAG(mixed_precision, "bfloat16, for products."),
    INFER_FLAG(enable_signature_method_name_check, "Classify and Regress need their method_name."),
    INFER_FLAG(enable_serialization_as_tensor_content, "Predict replies with tensor_content."),
    INFER_FLAG(max_request_bytes, "Of a body or a message, unpacked.", 1),
    INFER_FLAG(max_tensor_bytes, "Of one request's inputs, and of its outputs.", 1),
    INFER_FLAG(max_pending_bytes, "Of all the requests and replies held.", 1, kMostLong),
    INFER_FLAG(max_model_bytes, "Of a signature's weights, and of one run.", 1, kMostLong),
    INFER_FLAG(max_queued_requests, "For each version, without batching.", 1),
    INFER_FLAG(max_connections, "On each port.", 1),
    INFER_FLAG(client_timeout_in_ms,
               "For a slow or idle client; 0 follows rest_api_timeout_in_ms."),
    INFER_FLAG(drain_timeout_in_ms, "What requests are given to finish after SIGTERM."),
    INFER_FLAG(help, "Prints this."),
    INFER_FLAG(version, "Prints the version."),
};
#undef INFER_FLAG

// TensorFlow Serving's flags that mean nothing here, or ask for what is always on.
constexpr std::string_view kIdleFlags[] = {
    "enable_grpc_healthcheck_service",
    "enable_profiler",
    "flush_filesystem_caches",
    "num_load_threads",
    "num_tflite_interpreters_per_pool",
    "num_tflite_pools",
    "num_unload_threads",
    "per_process_gpu_memory_fraction",
    "prefer_tflite_model",
    "remove_unused_fields_from_bundle_metagraph",
    "skip_initialize_tpu",
    "tensorflow_inter_op_parallelism",
    "tensorflow_session_config_file",
    "thread_pool_factory_config_file",
    "xla_cpu_compilation_enabled",
    "xla_gpu_compilation_enabled",
};

// To go on without these would serve something else than was asked for.
constexpr std::string_view kRefusedFlags[] = {"platform_config_file", "use_alts_credentials"};

absl::Status SetFlag(const Flag& flag, const std::string& text, Settings& settings) {
  return std::visit(
      [&]<typename T>(T Settings::* field) {
        std::string reason;
        if (!absl::ParseFlag(text, &(settings.*field), &reason))
          return Invalid("--", flag.name, " cannot be '", text, "'");
        if constexpr (std::is_same_v<T, int64_t>) {
          if (settings.*field < flag.least || settings.*field > flag.most) {
            return Invalid("--", flag.name, " is ", text, "; expected from ", flag.least, " to ",
                           flag.most);
          }
        }
        return absl::OkStatus();
      },
      flag.field);
}

absl::Status CheckTogether(const Settings& s) {
  if (s.model_base_path.empty() && s.model_config_file.empty())
    return Invalid("give --model_base_path or --model_config_file; --help lists the flags");
  if (s.port == 0 && s.rest_api_port == 0 && s.grpc_socket_path.empty())
    return Invalid("give --port, --rest_api_port or --grpc_socket_path");
  if (s.port != 0 && s.port == s.rest_api_port)
    return Invalid("--port and --rest_api_port are both ", s.port);
  if (!s.enable_batching && !s.batching_parameters_file.empty())
    return Invalid("--batching_parameters_file needs --enable_batching");
  if (s.rest_api_tls && s.ssl_config_file.empty())
    return Invalid("--rest_api_tls needs --ssl_config_file");
  if (!s.mixed_precision.empty() && s.mixed_precision != "bfloat16")
    return Invalid("--mixed_precision is '", s.mixed_precision, "'; expected bfloat16");
  if (s.max_request_bytes > s.max_pending_bytes)
    return Invalid("--max_request_bytes is more than --max_pending_bytes");
  return absl::OkStatus();
}

}  // namespace

std::chrono::milliseconds Settings::client_timeout() const {
  const int64_t usual = rest_api_timeout_in_ms == 0
                            ? Settings().rest_api_timeout_in_ms
                            : std::max<int64_t>(rest_api_timeout_in_ms, 2000);
  return std::chrono::milliseconds(client_timeout_in_ms > 0 ? client_timeout_in_ms : usual);
}

absl::StatusOr<Settings> ParseFlags(std::span<const char* const> arguments) {
  Settings settings;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    const size_t equals = argument.find('=');
    const std::string_view name =
        argument.starts_with("--") ? argument.substr(2, equals - 2) : std::string_view();
    std::string text(equals == argument.npos ? "true" : argument.substr(equals + 1));
    const Flag* flag = std::ranges::find(kFlags, name, &Flag::name);
    if (flag != std::end(kFlags)) {
      if (equals == argument.npos && !std::holds_alternative<bool Settings::*>(flag->field)) {
        if (++i == arguments.size()) return Invalid(argument, " needs a value");
        text = arguments[i];
      }
      INFER_RETURN_IF_ERROR(SetFlag(*flag, text, settings));
    } else if (std::ranges::count(kRefusedFlags, name) > 0) {
      if (!text.empty() && text != "false") return Unsupported("--", name, " is not supported");
    } else if (std::ranges::count(kIdleFlags, name) == 0) {
      Log("ignoring '", argument, "', which is no flag; --help lists them");
    }
  }
  if (!settings.help && !settings.version) INFER_RETURN_IF_ERROR(CheckTogether(settings));
  return settings;
}

std::string Usage() {
  std::string usage =
      "infer-server --model_base_path=DIR --rest_api_port=8501 [--FLAG=VALUE]...\n\n"
      "Serves models over the APIs of TensorFlow Serving and KServe. The flags, with defaults:\n\n";
  const Settings defaults;
  for (const Flag& flag : kFlags) {
    const auto show = [&](auto field) { return absl::UnparseFlag(defaults.*field); };
    usage +=
        Cat("  --", flag.name, "=", std::visit(show, flag.field), "\n      ", flag.meaning, "\n");
  }
  return usage;
}

}  // namespace infer::server
