#ifndef INFER_C_API_H_
#define INFER_C_API_H_

// The C API: C99, with no other header of libinfer's and no Abseil. Each function does what its
// namesake in the C++ headers does, under the same rules for
// threads and lifetimes.
//
// A function that can fail returns an infer_error*: NULL for success, or else an error that the
// caller frees. It then leaves its results as they were. A NULL where a pointer is needed is such
// an error. Functions that cannot fail take a NULL handle too, and do nothing or return 0.
//
// Inputs and outputs go by position, and sizes count elements.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "infer/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct infer_error infer_error;
typedef struct infer_load_options infer_load_options;
typedef struct infer_model infer_model;
typedef struct infer_session_options infer_session_options;
typedef struct infer_session infer_session;
typedef struct infer_decoder infer_decoder;
typedef struct infer_batcher infer_batcher;
typedef struct infer_results infer_results;
typedef struct infer_attributes infer_attributes;
typedef struct infer_output_types infer_output_types;
typedef struct infer_profile infer_profile;
typedef struct infer_graph infer_graph;

// The numbers of absl::StatusCode and of gRPC.
typedef int32_t infer_code;
enum {
  INFER_OK = 0,
  INFER_CANCELLED = 1,
  INFER_UNKNOWN = 2,
  INFER_INVALID_ARGUMENT = 3,
  INFER_DEADLINE_EXCEEDED = 4,
  INFER_NOT_FOUND = 5,
  INFER_PERMISSION_DENIED = 7,
  INFER_RESOURCE_EXHAUSTED = 8,
  INFER_FAILED_PRECONDITION = 9,
  INFER_OUT_OF_RANGE = 11,
  INFER_UNIMPLEMENTED = 12,
  INFER_INTERNAL = 13
};

typedef int32_t infer_type;
enum {
  INFER_BOOL = 0,
  INFER_I8 = 1,
  INFER_U8 = 2,
  INFER_I16 = 3,
  INFER_U16 = 4,
  INFER_I32 = 5,
  INFER_U32 = 6,
  INFER_I64 = 7,
  INFER_U64 = 8,
  INFER_F16 = 9,
  INFER_BF16 = 10,
  INFER_F32 = 11,
  INFER_F64 = 12,
  INFER_STRING = 13
};

// An element of that last type: bytes of any length, with no terminator.
typedef struct infer_string {
  const char* data;
  size_t size;
} infer_string;

typedef int32_t infer_backend;
enum {
  INFER_BACKEND_AUTO = 0,
  INFER_BACKEND_NATIVE = 1,
  INFER_BACKEND_ONEDNN = 2,
  INFER_BACKEND_XNNPACK = 3,
  INFER_BACKEND_REFERENCE = 4
};

typedef int32_t infer_precision;
enum { INFER_PRECISION_F32 = 0, INFER_PRECISION_BF16 = 1, INFER_PRECISION_I8 = 2 };

// A dimension that the model leaves open.
#define INFER_UNKNOWN_DIM (-1)
// As a rank: the model declares no shape, or the caller gives none. A rank of 0 is a scalar's.
#define INFER_NO_SHAPE (-1)

// What a model declares about an input or output. The pointers last as long as the model's handle.
typedef struct infer_port {
  const char* name;
  infer_type type;
  int32_t rank;
  const int64_t* shape;
} infer_port;

// A view of a dense tensor. `size` counts its elements.
typedef struct infer_tensor {
  infer_type type;
  int32_t rank;
  const int64_t* shape;
  void* data;  // It may be written only where this is an output of a custom op.
  size_t size;
} infer_tensor;

// One kernel of a profile. The pointers last as long as the profile.
typedef struct infer_step {
  const char* kernel;
  const char* nodes;  // The source nodes that it computes, with ", " between them.
  const char* output_shape;
  infer_backend backend;
  int64_t calls;
  double seconds;
  double share;
  double gflops_per_second;
} infer_step;

// "0.1.0".
INFER_API const char* infer_version(void);
// The bytes that one element takes, or 0 for what is no type.
INFER_API size_t infer_type_size(infer_type type);

// Errors. The message lasts as long as the error. NULL has the code INFER_OK and the message "".

INFER_API infer_code infer_error_code(const infer_error* error);
INFER_API const char* infer_error_message(const infer_error* error);
INFER_API void infer_error_free(infer_error* error);
// For a custom op to return.
INFER_API infer_error* infer_error_create(infer_code code, const char* message);

// Load options. Everything passed is copied.

INFER_API infer_error* infer_load_options_create(infer_load_options** options);
INFER_API void infer_load_options_free(infer_load_options* options);
INFER_API infer_error* infer_load_options_add_input(infer_load_options* options, const char* name);
INFER_API infer_error* infer_load_options_add_output(infer_load_options* options, const char* name);
INFER_API infer_error* infer_load_options_add_constant(infer_load_options* options,
                                                       const char* name, infer_type type,
                                                       const void* data, size_t size,
                                                       const int64_t* shape, int32_t rank);
INFER_API infer_error* infer_load_options_set_signature(infer_load_options* options,
                                                        const char* name);
// Once any is added, files of the other formats are refused. load_options.h has the names.
INFER_API infer_error* infer_load_options_add_format(infer_load_options* options, const char* name);
// A limit given as 0 stays as it is.
INFER_API infer_error* infer_load_options_set_limits(infer_load_options* options,
                                                     int64_t max_memory_bytes, int64_t max_nodes,
                                                     int32_t max_rank, int32_t max_nesting);
INFER_API infer_error* infer_load_options_set_max_image_pixels(infer_load_options* options,
                                                               int64_t pixels);

// An op that the caller supplies. Both functions may be called from several threads at once, get
// `context`, and return NULL or an error that the library frees. All that they get lasts for the
// call.
typedef struct infer_custom_op {
  const char* domain;  // NULL or "" for the default one.
  const char* name;
  // The inputs have no data, and at load a dimension may be INFER_UNKNOWN_DIM.
  infer_error* (*shape_rule)(void* context, const infer_attributes* attributes,
                             const infer_tensor* inputs, size_t input_count,
                             infer_output_types* outputs);
  infer_error* (*run)(void* context, const infer_attributes* attributes, const infer_tensor* inputs,
                      size_t input_count, const infer_tensor* outputs, size_t output_count);
  void* context;  // It must outlive the models that have the op, and their sessions.
  bool realtime;
} infer_custom_op;
INFER_API infer_error* infer_load_options_add_custom_op(infer_load_options* options,
                                                        const infer_custom_op* op);
// A shape rule calls this once for each output.
INFER_API infer_error* infer_output_types_add(infer_output_types* outputs, infer_type type,
                                              const int64_t* shape, int32_t rank);
// Integers come as INFER_I64 and reals as INFER_F32, with a rank of 0 for one and no shape for a
// list. It returns false for an attribute that is missing, or holds strings.
INFER_API bool infer_attribute(const infer_attributes* attributes, const char* name,
                               infer_tensor* value);
// Entry `index` of a list of strings, or with 0 a single one. Its data is NULL if there is none.
INFER_API infer_string infer_attribute_string(const infer_attributes* attributes, const char* name,
                                              size_t index);

// Models. `options` may be NULL. A model may be freed before its sessions.

INFER_API infer_error* infer_model_load(const char* path, const infer_load_options* options,
                                        infer_model** model);
INFER_API infer_error* infer_model_from_bytes(const void* bytes, size_t size,
                                              const infer_load_options* options,
                                              infer_model** model);
INFER_API void infer_model_free(infer_model* model);
INFER_API size_t infer_model_input_count(const infer_model* model);
INFER_API size_t infer_model_output_count(const infer_model* model);
INFER_API infer_error* infer_model_input(const infer_model* model, size_t input, infer_port* port);
INFER_API infer_error* infer_model_output(const infer_model* model, size_t output,
                                          infer_port* port);
INFER_API infer_error* infer_model_input_index(const infer_model* model, const char* name,
                                               size_t* input);
INFER_API infer_error* infer_model_output_index(const infer_model* model, const char* name,
                                                size_t* output);
// The variables that a run changes.
INFER_API size_t infer_model_variable_count(const infer_model* model);
INFER_API infer_error* infer_model_variable(const infer_model* model, size_t variable,
                                            infer_port* port);
INFER_API size_t infer_model_weight_bytes(const infer_model* model);
// The texts below last as long as the model's handle. Each is null where there is none.
INFER_API const char* infer_model_producer(const infer_model* model);
INFER_API const char* infer_model_producer_version(const infer_model* model);
// The keys of the file's metadata, in order from index 0.
INFER_API const char* infer_model_property_key(const infer_model* model, size_t index);
// A value may hold zero bytes, so `size`, unless it is null, gets its length.
INFER_API const char* infer_model_property(const infer_model* model, const char* key, size_t* size);
// The name of an entry of an output's last axis, such as a classifier's class.
INFER_API const char* infer_model_output_label(const infer_model* model, size_t output,
                                               size_t index);

// An integer q of a quantised port stands for (q - zero_point) * scale.
typedef struct infer_quantization {
  float scale;  // 0 if the port is not quantised, or there is no such port.
  int32_t zero_point;
} infer_quantization;
INFER_API infer_quantization infer_model_input_quantization(const infer_model* model, size_t input);
INFER_API infer_quantization infer_model_output_quantization(const infer_model* model,
                                                             size_t output);

// Session options. Everything passed is copied.

INFER_API infer_error* infer_session_options_create(infer_session_options** options);
INFER_API void infer_session_options_free(infer_session_options* options);
INFER_API infer_error* infer_session_options_set_threads(infer_session_options* options,
                                                         int32_t threads);
INFER_API infer_error* infer_session_options_set_realtime(infer_session_options* options,
                                                          bool realtime);
INFER_API infer_error* infer_session_options_set_backend(infer_session_options* options,
                                                         infer_backend backend);
INFER_API infer_error* infer_session_options_set_precision(infer_session_options* options,
                                                           infer_precision precision);
INFER_API infer_error* infer_session_options_set_reorder_arithmetic(infer_session_options* options,
                                                                    bool reorder);
// `cache_path` may be NULL.
INFER_API infer_error* infer_session_options_set_tuning(infer_session_options* options, bool tune,
                                                        const char* cache_path);
// Shapes with the same `set` are fed together. Sets are numbered from 0, with no gap.
INFER_API infer_error* infer_session_options_add_shape(infer_session_options* options, size_t set,
                                                       size_t input, const int64_t* shape,
                                                       int32_t rank);
INFER_API infer_error* infer_session_options_add_max_shape(infer_session_options* options,
                                                           size_t input, const int64_t* shape,
                                                           int32_t rank);
INFER_API infer_error* infer_session_options_set_seed(infer_session_options* options,
                                                      uint64_t seed);
INFER_API infer_error* infer_session_options_add_carry(infer_session_options* options,
                                                       size_t output, size_t input);

// Sessions. `options` may be NULL. Under `realtime`, no call that succeeds allocates from feed to
// output.

INFER_API infer_error* infer_session_create(const infer_model* model,
                                            const infer_session_options* options,
                                            infer_session** session);
INFER_API void infer_session_free(infer_session* session);
// The session's own handle for the model that it was made with, which lasts as long as the session
// and is not to be freed.
INFER_API const infer_model* infer_session_model(const infer_session* session);
// Any thread may call this. The model may be freed at once.
INFER_API infer_error* infer_session_replace(infer_session* session, const infer_model* model);

// Copies `data` into the input's buffer. With INFER_NO_SHAPE, the size tells the shape.
INFER_API infer_error* infer_session_feed(infer_session* session, size_t input, infer_type type,
                                          const void* data, size_t size, const int64_t* shape,
                                          int32_t rank);
// That buffer, to fill in place. `size` may be NULL.
INFER_API infer_error* infer_session_input(infer_session* session, size_t input, infer_type type,
                                           const int64_t* shape, int32_t rank, void** data,
                                           size_t* size);

// These borrow the caller's memory. Too little `capacity` fails the run with INFER_OUT_OF_RANGE.
INFER_API infer_error* infer_session_bind_input(infer_session* session, size_t input,
                                                infer_type type, const void* data, size_t size,
                                                const int64_t* shape, int32_t rank);
INFER_API infer_error* infer_session_bind_output(infer_session* session, size_t output,
                                                 infer_type type, void* data, size_t capacity);
INFER_API infer_error* infer_session_unbind_input(infer_session* session, size_t input);
INFER_API infer_error* infer_session_unbind_output(infer_session* session, size_t output);

INFER_API infer_error* infer_session_run(infer_session* session);
// Runs `repeat` times, passing carried state along. A timeout of INFINITY sets no deadline.
INFER_API infer_error* infer_session_run_with(infer_session* session, int64_t repeat,
                                              double timeout_seconds);
// Any thread may call this.
INFER_API void infer_session_cancel(infer_session* session);
INFER_API void infer_session_reset_state(infer_session* session);
// Valid until the next run or reset. `size` may be NULL.
INFER_API infer_error* infer_session_variable(const infer_session* session, size_t variable,
                                              infer_type type, const void** data, size_t* size);
INFER_API infer_error* infer_session_set_variable(infer_session* session, size_t variable,
                                                  const infer_tensor* value);

// Both are valid until the next run. `size` may be NULL.
INFER_API infer_error* infer_session_output(const infer_session* session, size_t output,
                                            infer_type type, const void** data, size_t* size);
INFER_API infer_error* infer_session_output_shape(const infer_session* session, size_t output,
                                                  const int64_t** shape, int32_t* rank);

INFER_API int32_t infer_session_threads(const infer_session* session);
INFER_API infer_precision infer_session_precision(const infer_session* session);
INFER_API size_t infer_session_arena_bytes(const infer_session* session);

// Batchers. Any thread may call any of these, but for freeing. `options` may be NULL.

INFER_API infer_error* infer_batcher_create(const infer_model* model, int64_t max_batch,
                                            double max_wait_seconds, int64_t max_queue,
                                            const infer_session_options* options,
                                            infer_batcher** batcher);
INFER_API void infer_batcher_free(infer_batcher* batcher);
// A timeout of INFINITY sets no deadline. The caller frees the results.
INFER_API infer_error* infer_batcher_run(infer_batcher* batcher, const infer_tensor* inputs,
                                         size_t input_count, double timeout_seconds,
                                         infer_results** results);
INFER_API void infer_batcher_shutdown(infer_batcher* batcher);
typedef struct infer_batcher_counts {
  int64_t requests;
  int64_t batches;
  int64_t refused;
  int64_t waiting;
} infer_batcher_counts;
INFER_API infer_batcher_counts infer_batcher_stats(const infer_batcher* batcher);
// The view lasts as long as the results.
INFER_API infer_error* infer_results_output(const infer_results* results, size_t output,
                                            infer_tensor* tensor);
INFER_API void infer_results_free(infer_results* results);

// Decoders. `options` may be NULL, and the model may be freed at once.

INFER_API infer_error* infer_decoder_create(const infer_model* model, int64_t max_tokens,
                                            const infer_session_options* options,
                                            infer_decoder** decoder);
INFER_API void infer_decoder_free(infer_decoder* decoder);
// The logits last until the next append. `size` may be NULL.
INFER_API infer_error* infer_decoder_append(infer_decoder* decoder, const int64_t* tokens,
                                            size_t count, const float** logits, size_t* size);
INFER_API size_t infer_decoder_size(const infer_decoder* decoder);
INFER_API infer_error* infer_decoder_rewind(infer_decoder* decoder, size_t size);
INFER_API void infer_decoder_reset(infer_decoder* decoder);
// Any thread may call this.
INFER_API void infer_decoder_cancel(infer_decoder* decoder);
INFER_API size_t infer_decoder_vocabulary_size(const infer_decoder* decoder);
INFER_API size_t infer_decoder_max_tokens(const infer_decoder* decoder);
// These count the inputs that the decoder cannot fill itself.
INFER_API size_t infer_decoder_input_count(const infer_decoder* decoder);
INFER_API infer_error* infer_decoder_input(const infer_decoder* decoder, size_t input,
                                           infer_port* port);
INFER_API infer_error* infer_decoder_feed(infer_decoder* decoder, size_t input, infer_type type,
                                          const void* data, size_t size, const int64_t* shape,
                                          int32_t rank);

// Graphs. Everything passed is copied. Once a call has found an error in the graph itself, every
// later one gives it too.

typedef int32_t infer_value;
// For an optional input that is left out.
#define INFER_NO_VALUE (-1)

INFER_API infer_error* infer_graph_create(infer_graph** graph);
INFER_API void infer_graph_free(infer_graph* graph);
INFER_API infer_error* infer_graph_input(infer_graph* graph, const char* name, infer_type type,
                                         const int64_t* shape, int32_t rank, infer_value* value);
INFER_API infer_error* infer_graph_constant(infer_graph* graph, infer_type type, const void* data,
                                            size_t size, const int64_t* shape, int32_t rank,
                                            infer_value* value);
// These set an attribute of the next op.
INFER_API infer_error* infer_graph_set_int(infer_graph* graph, const char* name, int64_t value);
INFER_API infer_error* infer_graph_set_float(infer_graph* graph, const char* name, float value);
INFER_API infer_error* infer_graph_set_string(infer_graph* graph, const char* name,
                                              const char* value);
INFER_API infer_error* infer_graph_set_ints(infer_graph* graph, const char* name,
                                            const int64_t* values, size_t count);
INFER_API infer_error* infer_graph_set_floats(infer_graph* graph, const char* name,
                                              const float* values, size_t count);
INFER_API infer_error* infer_graph_set_strings(infer_graph* graph, const char* name,
                                               const char* const* values, size_t count);
INFER_API infer_error* infer_graph_set_tensor(infer_graph* graph, const char* name, infer_type type,
                                              const void* data, size_t size, const int64_t* shape,
                                              int32_t rank);
// Both give the first `output_count` results.
INFER_API infer_error* infer_graph_op(infer_graph* graph, const char* name,
                                      const infer_value* inputs, size_t input_count,
                                      infer_value* outputs, size_t output_count);
INFER_API infer_error* infer_graph_call(infer_graph* graph, const infer_model* model,
                                        const infer_value* inputs, size_t input_count,
                                        infer_value* outputs, size_t output_count);
INFER_API infer_error* infer_graph_output(infer_graph* graph, const char* name, infer_value value);
// It spends the graph, which is still to be freed.
INFER_API infer_error* infer_graph_build(infer_graph* graph, infer_model** model);

// Profiles.

INFER_API infer_error* infer_session_profile(infer_session* session, int32_t runs,
                                             infer_profile** profile);
INFER_API void infer_profile_free(infer_profile* profile);
INFER_API size_t infer_profile_step_count(const infer_profile* profile);
INFER_API infer_error* infer_profile_step(const infer_profile* profile, size_t index,
                                          infer_step* step);
// What Perfetto opens. It lasts as long as the profile.
INFER_API const char* infer_profile_trace_json(const infer_profile* profile);

#ifdef __cplusplus
}
#endif

#endif  // INFER_C_API_H_
