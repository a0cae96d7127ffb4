#include "infer/session.h"

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/strings.h"
#include "base/timeout.h"
#include "c_api/boundary.h"

struct infer_session {
  infer_model model;
  infer::Session session;
  mutable std::map<size_t, std::vector<infer_string>> strings;  // By output.
};

struct infer_profile {
  std::vector<infer::StepProfile> steps;
  std::vector<std::string> nodes;  // By step.
  std::string trace_json;
};

namespace infer::c {
namespace {

// Bind and Unbind count on from the inputs through the outputs.
absl::StatusOr<size_t> PortOfOutput(const Model& model, size_t output) {
  INFER_RETURN_IF_ERROR(model.OutputIndex(output).status());
  return model.inputs().size() + output;
}

}  // namespace

INFER_BEGIN_C_API
extern "C" {

infer_error* infer_session_options_create(infer_session_options** options) {
  return Call(__func__, {options}, [&] { *options = new infer_session_options; });
}

void infer_session_options_free(infer_session_options* options) { delete options; }

infer_error* infer_session_options_set_threads(infer_session_options* options, int32_t threads) {
  return Call(__func__, {options}, [&] { options->threads = threads; });
}

infer_error* infer_session_options_set_realtime(infer_session_options* options, bool realtime) {
  return Call(__func__, {options}, [&] { options->realtime = realtime; });
}

infer_error* infer_session_options_set_backend(infer_session_options* options,
                                               infer_backend backend) {
  return Call(__func__, {options}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(options->backend, ToEnum(backend, Backend::kReference, "infer_backend"));
    return absl::OkStatus();
  });
}

infer_error* infer_session_options_set_precision(infer_session_options* options,
                                                 infer_precision precision) {
  return Call(__func__, {options}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(options->precision,
                           ToEnum(precision, Precision::kI8, "infer_precision"));
    return absl::OkStatus();
  });
}

infer_error* infer_session_options_set_reorder_arithmetic(infer_session_options* options,
                                                          bool reorder) {
  return Call(__func__, {options}, [&] { options->reorder_arithmetic = reorder; });
}

infer_error* infer_session_options_set_tuning(infer_session_options* options, bool tune,
                                              const char* cache_path) {
  return Call(__func__, {options}, [&] {
    options->tuning_cache = cache_path ? cache_path : "";
    options->tune = tune;
  });
}

infer_error* infer_session_options_add_shape(infer_session_options* options, size_t set,
                                             size_t input, const int64_t* shape, int32_t rank) {
  return Call(__func__, {options}, [&]() -> absl::Status {
    std::vector<ShapeSet>& sets = options->shapes;
    if (set > sets.size()) return Invalid("the next set of shapes is ", sets.size(), ", not ", set);
    INFER_ASSIGN_OR_RETURN(const Shape dims, ToShape(shape, rank));
    if (set == sets.size()) sets.emplace_back();
    sets[set].push_back({input, dims});
    return absl::OkStatus();
  });
}

infer_error* infer_session_options_add_max_shape(infer_session_options* options, size_t input,
                                                 const int64_t* shape, int32_t rank) {
  return Call(__func__, {options}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const Shape dims, ToShape(shape, rank));
    options->max_shapes.push_back({input, dims});
    return absl::OkStatus();
  });
}

infer_error* infer_session_options_set_seed(infer_session_options* options, uint64_t seed) {
  return Call(__func__, {options}, [&] { options->seed = seed; });
}

infer_error* infer_session_options_add_carry(infer_session_options* options, size_t output,
                                             size_t input) {
  return Call(__func__, {options}, [&] { options->carry.push_back({output, input}); });
}

infer_error* infer_session_create(const infer_model* model, const infer_session_options* options,
                                  infer_session** session) {
  return Call(__func__, {model, session}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(Session made, options ? Session::Create(model->model, *options)
                                                 : Session::Create(model->model));
    *session = new infer_session{*model, std::move(made)};
    return absl::OkStatus();
  });
}

void infer_session_free(infer_session* session) { delete session; }

const infer_model* infer_session_model(const infer_session* session) {
  return session ? &session->model : nullptr;
}

infer_error* infer_session_replace(infer_session* session, const infer_model* model) {
  return Call(__func__, {session, model}, [&] { return session->session.Replace(model->model); });
}

infer_error* infer_session_feed(infer_session* session, size_t input, infer_type type,
                                const void* data, size_t size, const int64_t* shape, int32_t rank) {
  return Call(__func__, {session}, [&] {
    return WithTypeAndShape(
        type, shape, rank, [&](ElementType element, const Shape* dims) -> absl::Status {
          std::vector<std::string_view> views;
          INFER_ASSIGN_OR_RETURN(const void* elements, ToElements(element, data, size, views));
          return session->session.FeedRaw(input, element, elements, size, dims);
        });
  });
}

infer_error* infer_session_input(infer_session* session, size_t input, infer_type type,
                                 const int64_t* shape, int32_t rank, void** data, size_t* size) {
  return Call(__func__, {session, data}, [&] {
    return WithTypeAndShape(
        type, shape, rank, [&](ElementType element, const Shape* dims) -> absl::Status {
          INFER_ASSIGN_OR_RETURN(const auto bytes, session->session.InputRaw(input, element, dims));
          *data = bytes.data();
          if (size != nullptr) *size = bytes.size() / SizeOf(element);
          return absl::OkStatus();
        });
  });
}

infer_error* infer_session_bind_input(infer_session* session, size_t input, infer_type type,
                                      const void* data, size_t size, const int64_t* shape,
                                      int32_t rank) {
  return Call(__func__, {session}, [&]() -> absl::Status {
    INFER_RETURN_IF_ERROR(session->model.model.InputIndex(input).status());
    return WithTypeAndShape(type, shape, rank, [&](ElementType element, const Shape* dims) {
      return session->session.BindRaw(input, {element, data, size, false}, dims);
    });
  });
}

infer_error* infer_session_bind_output(infer_session* session, size_t output, infer_type type,
                                       void* data, size_t capacity) {
  return Call(__func__, {session}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const size_t port, PortOfOutput(session->model.model, output));
    INFER_ASSIGN_OR_RETURN(const ElementType element, ToType(type));
    return session->session.BindRaw(port, {element, data, capacity, true});
  });
}

infer_error* infer_session_unbind_input(infer_session* session, size_t input) {
  return Call(__func__, {session}, [&]() -> absl::Status {
    INFER_RETURN_IF_ERROR(session->model.model.InputIndex(input).status());
    return session->session.Unbind(input);
  });
}

infer_error* infer_session_unbind_output(infer_session* session, size_t output) {
  return Call(__func__, {session}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const size_t port, PortOfOutput(session->model.model, output));
    return session->session.Unbind(port);
  });
}

infer_error* infer_session_run(infer_session* session) {
  return Call(__func__, {session}, [&] { return session->session.Run(); });
}

infer_error* infer_session_run_with(infer_session* session, int64_t repeat,
                                    double timeout_seconds) {
  return Call(__func__, {session}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const RunOptions options, RunOptionsFor(repeat, timeout_seconds));
    return session->session.Run(options);
  });
}

void infer_session_cancel(infer_session* session) {
  if (session != nullptr) session->session.Cancel();
}

void infer_session_reset_state(infer_session* session) {
  if (session != nullptr) session->session.ResetState();
}

infer_error* infer_session_variable(const infer_session* session, size_t variable, infer_type type,
                                    const void** data, size_t* size) {
  return Call(__func__, {session, data}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const ElementType element, ToType(type));
    INFER_ASSIGN_OR_RETURN(const TensorView view, session->session.Variable(variable));
    if (view.type != element)
      return Invalid("variable ", variable, " is ", view.type, ", not ", element);
    *data = view.data;
    if (size != nullptr) *size = view.size;
    return absl::OkStatus();
  });
}

infer_error* infer_session_set_variable(infer_session* session, size_t variable,
                                        const infer_tensor* value) {
  return Call(__func__, {session, value}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const Tensor tensor, ToTensor(*value));
    return session->session.SetVariable(variable, tensor.view());
  });
}

infer_error* infer_session_output(const infer_session* session, size_t output, infer_type type,
                                  const void** data, size_t* size) {
  return Call(__func__, {session, data}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const ElementType element, ToType(type));
    INFER_ASSIGN_OR_RETURN(const auto bytes, session->session.OutputRaw(output, element));
    *data = bytes.data();
    if (element == ElementType::kString) {
      std::vector<infer_string>& strings = session->strings[output];
      strings.clear();
      for (const std::string_view text : StringsAt(bytes.data(), bytes.size() / SizeOf(element)))
        strings.push_back({text.data(), text.size()});
      *data = strings.data();
    }
    if (size != nullptr) *size = bytes.size() / SizeOf(element);
    return absl::OkStatus();
  });
}

infer_error* infer_session_output_shape(const infer_session* session, size_t output,
                                        const int64_t** shape, int32_t* rank) {
  return Call(__func__, {session, shape, rank}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const auto dims, session->session.OutputShape(output));
    *shape = dims.data();
    *rank = static_cast<int32_t>(dims.size());
    return absl::OkStatus();
  });
}

int32_t infer_session_threads(const infer_session* session) {
  return session ? session->session.threads() : 0;
}

infer_precision infer_session_precision(const infer_session* session) {
  return session ? static_cast<infer_precision>(session->session.precision()) : 0;
}

size_t infer_session_arena_bytes(const infer_session* session) {
  return session ? session->session.arena_bytes() : 0;
}

infer_error* infer_session_profile(infer_session* session, int32_t runs, infer_profile** profile) {
  return Call(__func__, {session, profile}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const Profile taken, session->session.Profile(runs));
    std::vector<std::string> nodes;
    for (const StepProfile& step : taken.steps) nodes.push_back(absl::StrJoin(step.nodes, ", "));
    *profile = new infer_profile{taken.steps, std::move(nodes), ToTraceJson(taken)};
    return absl::OkStatus();
  });
}

void infer_profile_free(infer_profile* profile) { delete profile; }

size_t infer_profile_step_count(const infer_profile* profile) {
  return profile ? profile->steps.size() : 0;
}

infer_error* infer_profile_step(const infer_profile* profile, size_t index, infer_step* step) {
  return Call(__func__, {profile, step}, [&] {
    if (index >= profile->steps.size()) {
      return NotFound("the profile has no step ", index, "; it has ", profile->steps.size());
    }
    const StepProfile& found = profile->steps[index];
    *step = {found.kernel.c_str(),
             profile->nodes[index].c_str(),
             found.output_shape.c_str(),
             static_cast<infer_backend>(found.backend),
             found.calls,
             found.seconds,
             found.share,
             found.gflops_per_second};
    return absl::OkStatus();
  });
}

const char* infer_profile_trace_json(const infer_profile* profile) {
  return profile ? profile->trace_json.c_str() : nullptr;
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace infer::c
