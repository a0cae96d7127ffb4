#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "c_api/boundary.h"
#include "infer/graph_builder.h"

struct infer_graph {
  infer::GraphBuilder builder;
  std::vector<infer::GraphBuilder::Value> values;
  infer::Attributes attributes;  // For the next op.
};

namespace infer::c {
namespace {

using GraphValue = GraphBuilder::Value;

absl::StatusOr<std::vector<GraphValue>> FindValues(const infer_graph& graph,
                                                   std::span<const infer_value> handles) {
  std::vector<GraphValue> values;
  for (const infer_value handle : handles) {
    if (handle < INFER_NO_VALUE || handle >= std::ssize(graph.values))
      return Invalid(handle, " is not a value of this graph");
    values.push_back(handle == INFER_NO_VALUE ? GraphValue() : graph.values[handle]);
  }
  return values;
}

absl::Status HandValues(infer_graph& graph, const std::vector<GraphValue>& values,
                        std::span<infer_value> handles) {
  INFER_RETURN_IF_ERROR(graph.builder.status());
  graph.values.reserve(graph.values.size() + handles.size());
  for (size_t i = 0; i < handles.size(); ++i) {
    handles[i] = static_cast<infer_value>(graph.values.size());
    graph.values.push_back(values[i]);
  }
  return absl::OkStatus();
}

// A pointer that is needed only if there are elements.
const void* Unless(bool is_empty, const void* pointer) { return is_empty ? "" : pointer; }

template <typename Make>
infer_error* SetAttribute(const char* function, infer_graph* graph, const char* name,
                          const void* data, Make make) {
  return Call(function, {graph, name, data}, [&] { graph->attributes[name] = make(); });
}

}  // namespace

INFER_BEGIN_C_API
extern "C" {

infer_error* infer_graph_create(infer_graph** graph) {
  return Call(__func__, {graph}, [&] { *graph = new infer_graph{GraphBuilder()}; });
}

void infer_graph_free(infer_graph* graph) { delete graph; }

infer_error* infer_graph_input(infer_graph* graph, const char* name, infer_type type,
                               const int64_t* shape, int32_t rank, infer_value* value) {
  return Call(__func__, {graph, name, value}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const ElementType element, ToType(type));
    INFER_ASSIGN_OR_RETURN(const Shape dims, ToShape(shape, rank));
    return HandValues(*graph, {graph->builder.Input(name, dims, element)}, {value, 1});
  });
}

infer_error* infer_graph_constant(infer_graph* graph, infer_type type, const void* data,
                                  size_t size, const int64_t* shape, int32_t rank,
                                  infer_value* value) {
  return Call(__func__, {graph, Unless(size == 0, data), value}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const Tensor tensor, ToTensor(type, data, size, shape, rank));
    return HandValues(*graph, {graph->builder.Constant(tensor)}, {value, 1});
  });
}

infer_error* infer_graph_set_int(infer_graph* graph, const char* name, int64_t value) {
  return SetAttribute(__func__, graph, name, "", [&] { return value; });
}

infer_error* infer_graph_set_float(infer_graph* graph, const char* name, float value) {
  return SetAttribute(__func__, graph, name, "", [&] { return value; });
}

infer_error* infer_graph_set_string(infer_graph* graph, const char* name, const char* value) {
  return SetAttribute(__func__, graph, name, value, [&] { return std::string(value); });
}

infer_error* infer_graph_set_ints(infer_graph* graph, const char* name, const int64_t* values,
                                  size_t count) {
  return SetAttribute(__func__, graph, name, Unless(count == 0, values),
                      [&] { return std::vector(values, values + count); });
}

infer_error* infer_graph_set_floats(infer_graph* graph, const char* name, const float* values,
                                    size_t count) {
  return SetAttribute(__func__, graph, name, Unless(count == 0, values),
                      [&] { return std::vector(values, values + count); });
}

infer_error* infer_graph_set_strings(infer_graph* graph, const char* name,
                                     const char* const* values, size_t count) {
  const bool has_all = count == 0 || (values != nullptr &&
                                      std::find(values, values + count, nullptr) == values + count);
  return SetAttribute(__func__, graph, name, Unless(has_all, nullptr),
                      [&] { return std::vector<std::string>(values, values + count); });
}

infer_error* infer_graph_set_tensor(infer_graph* graph, const char* name, infer_type type,
                                    const void* data, size_t size, const int64_t* shape,
                                    int32_t rank) {
  return Call(__func__, {graph, name, Unless(size == 0, data)}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(graph->attributes[name], ToTensor(type, data, size, shape, rank));
    return absl::OkStatus();
  });
}

infer_error* infer_graph_op(infer_graph* graph, const char* name, const infer_value* inputs,
                            size_t input_count, infer_value* outputs, size_t output_count) {
  return Call(
      __func__, {graph, name, Unless(input_count == 0, inputs), outputs}, [&]() -> absl::Status {
        const Attributes attributes = std::exchange(graph->attributes, {});
        if (output_count == 0 || !std::in_range<int>(output_count))
          return Invalid("an op cannot have ", output_count, " outputs");
        INFER_ASSIGN_OR_RETURN(const auto values, FindValues(*graph, {inputs, input_count}));
        return HandValues(
            *graph, graph->builder.Op(name, values, attributes, static_cast<int>(output_count)),
            {outputs, output_count});
      });
}

infer_error* infer_graph_call(infer_graph* graph, const infer_model* model,
                              const infer_value* inputs, size_t input_count, infer_value* outputs,
                              size_t output_count) {
  return Call(
      __func__, {graph, model, Unless(input_count == 0, inputs), outputs}, [&]() -> absl::Status {
        if (const size_t count = model->model.outputs().size(); output_count > count)
          return Invalid("the model has ", count, " outputs, not ", output_count);
        INFER_ASSIGN_OR_RETURN(const auto values, FindValues(*graph, {inputs, input_count}));
        return HandValues(*graph, graph->builder.Call(model->model, values),
                          {outputs, output_count});
      });
}

infer_error* infer_graph_output(infer_graph* graph, const char* name, infer_value value) {
  return Call(__func__, {graph, name}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const auto values, FindValues(*graph, {&value, 1}));
    graph->builder.Output(name, values[0]);
    return graph->builder.status();
  });
}

infer_error* infer_graph_build(infer_graph* graph, infer_model** model) {
  return Call(__func__, {graph, model}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const Model built, graph->builder.Build());
    *model = new infer_model{built};
    return absl::OkStatus();
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace infer::c
