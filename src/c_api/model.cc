#include <span>

#include "c_api/boundary.h"

namespace infer::c {
namespace {

LoadOptions OrDefault(const infer_load_options* options) {
  return options ? LoadOptions(*options) : LoadOptions();
}

absl::Status Hand(const absl::StatusOr<Model>& loaded, infer_model** model) {
  if (loaded.ok()) *model = new infer_model{*loaded};
  return loaded.status();
}

absl::Status Hand(const absl::StatusOr<int>& found, size_t* index) {
  if (found.ok()) *index = *found;
  return found.status();
}

absl::Status Describe(std::span<const PortInfo> ports, const absl::StatusOr<int>& index,
                      infer_port* port) {
  if (!index.ok()) return index.status();
  *port = ToPort(ports[*index]);
  return absl::OkStatus();
}

const char* TextOrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

// With C linkage, these are the functions that c_api.h declares outside the namespace.
INFER_BEGIN_C_API
namespace {

infer_quantization QuantizationOf(const infer::PortInfo& port) {
  const infer::Quantization grid = port.quantization.value_or(infer::Quantization{0, 0});
  return {grid.scale, grid.zero_point};
}

}  // namespace

extern "C" {

infer_error* infer_load_options_create(infer_load_options** options) {
  return Call(__func__, {options}, [&] { *options = new infer_load_options; });
}

void infer_load_options_free(infer_load_options* options) { delete options; }

infer_error* infer_load_options_add_input(infer_load_options* options, const char* name) {
  return Call(__func__, {options, name}, [&] { options->inputs.emplace_back(name); });
}

infer_error* infer_load_options_add_output(infer_load_options* options, const char* name) {
  return Call(__func__, {options, name}, [&] { options->outputs.emplace_back(name); });
}

infer_error* infer_load_options_add_constant(infer_load_options* options, const char* name,
                                             infer_type type, const void* data, size_t size,
                                             const int64_t* shape, int32_t rank) {
  return Call(__func__, {options, name, size > 0 ? data : name}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(options->constants[name], ToTensor(type, data, size, shape, rank));
    return absl::OkStatus();
  });
}

infer_error* infer_load_options_set_signature(infer_load_options* options, const char* name) {
  return Call(__func__, {options, name}, [&] { options->signature = name; });
}

infer_error* infer_load_options_add_format(infer_load_options* options, const char* name) {
  return Call(__func__, {options, name}, [&] { options->formats.emplace_back(name); });
}

infer_error* infer_load_options_set_limits(infer_load_options* options, int64_t max_memory_bytes,
                                           int64_t max_nodes, int32_t max_rank,
                                           int32_t max_nesting) {
  return Call(__func__, {options}, [&] {
    if (max_memory_bytes < 0 || max_nodes < 0 || max_rank < 0 || max_nesting < 0) {
      return Invalid("a limit cannot be negative");
    }
    if (max_memory_bytes > 0) options->limits.max_memory_bytes = max_memory_bytes;
    if (max_nodes > 0) options->limits.max_nodes = max_nodes;
    if (max_rank > 0) options->limits.max_rank = max_rank;
    if (max_nesting > 0) options->limits.max_nesting = max_nesting;
    return absl::OkStatus();
  });
}

infer_error* infer_load_options_set_max_image_pixels(infer_load_options* options, int64_t pixels) {
  return Call(__func__, {options}, [&] {
    if (pixels < 0) return Invalid("a limit cannot be negative");
    if (pixels > 0) options->limits.max_image_pixels = pixels;
    return absl::OkStatus();
  });
}

infer_error* infer_model_load(const char* path, const infer_load_options* options,
                              infer_model** model) {
  return Call(__func__, {path, model},
              [&] { return Hand(Model::Load(path, OrDefault(options)), model); });
}

infer_error* infer_model_from_bytes(const void* bytes, size_t size,
                                    const infer_load_options* options, infer_model** model) {
  return Call(__func__, {bytes, model}, [&] {
    const std::span content(static_cast<const std::byte*>(bytes), size);
    return Hand(Model::FromBytes(content, OrDefault(options)), model);
  });
}

void infer_model_free(infer_model* model) { delete model; }

size_t infer_model_input_count(const infer_model* model) {
  return model ? model->model.inputs().size() : 0;
}

size_t infer_model_output_count(const infer_model* model) {
  return model ? model->model.outputs().size() : 0;
}

infer_error* infer_model_input(const infer_model* model, size_t input, infer_port* port) {
  return Call(__func__, {model, port}, [&] {
    return Describe(model->model.inputs(), model->model.InputIndex(input), port);
  });
}

infer_error* infer_model_output(const infer_model* model, size_t output, infer_port* port) {
  return Call(__func__, {model, port}, [&] {
    return Describe(model->model.outputs(), model->model.OutputIndex(output), port);
  });
}

size_t infer_model_variable_count(const infer_model* model) {
  return model ? model->model.variables().size() : 0;
}

infer_error* infer_model_variable(const infer_model* model, size_t variable, infer_port* port) {
  return Call(__func__, {model, port}, [&] {
    return Describe(model->model.variables(), model->model.VariableIndex(variable), port);
  });
}

infer_error* infer_model_input_index(const infer_model* model, const char* name, size_t* input) {
  return Call(__func__, {model, name, input},
              [&] { return Hand(model->model.InputIndex(name), input); });
}

infer_error* infer_model_output_index(const infer_model* model, const char* name, size_t* output) {
  return Call(__func__, {model, name, output},
              [&] { return Hand(model->model.OutputIndex(name), output); });
}

size_t infer_model_weight_bytes(const infer_model* model) {
  return model ? model->model.weight_bytes() : 0;
}

const char* infer_model_producer(const infer_model* model) {
  return model ? TextOrNull(model->model.metadata().producer) : nullptr;
}

const char* infer_model_producer_version(const infer_model* model) {
  return model ? TextOrNull(model->model.metadata().producer_version) : nullptr;
}

const char* infer_model_property_key(const infer_model* model, size_t index) {
  if (model == nullptr || index >= model->model.metadata().properties.size()) return nullptr;
  return std::next(model->model.metadata().properties.begin(), static_cast<ptrdiff_t>(index))
      ->first.c_str();
}

const char* infer_model_property(const infer_model* model, const char* key, size_t* size) {
  if (model == nullptr || key == nullptr) return nullptr;
  const auto found = model->model.metadata().properties.find(std::string_view(key));
  if (found == model->model.metadata().properties.end()) return nullptr;
  if (size != nullptr) *size = found->second.size();
  return found->second.c_str();
}

const char* infer_model_output_label(const infer_model* model, size_t output, size_t index) {
  if (output >= infer_model_output_count(model)) return nullptr;
  const std::vector<std::string>& labels = model->model.outputs()[output].labels;
  return index < labels.size() ? labels[index].c_str() : nullptr;
}

infer_quantization infer_model_input_quantization(const infer_model* model, size_t input) {
  return input < infer_model_input_count(model) ? QuantizationOf(model->model.inputs()[input])
                                                : infer_quantization();
}

infer_quantization infer_model_output_quantization(const infer_model* model, size_t output) {
  return output < infer_model_output_count(model) ? QuantizationOf(model->model.outputs()[output])
                                                  : infer_quantization();
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace infer::c
