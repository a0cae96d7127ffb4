// c_api_test MODEL, where MODEL is the digits model. Cut at "logits", it is a softmax over ten.

#include "infer/c_api.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* model_path;

static void Require(bool holds, int line, const char* text) {
  if (holds) return;
  fprintf(stderr, "c_api_test.c:%d: %s\n", line, text);
  exit(EXIT_FAILURE);
}

static void RequireError(infer_error* error, infer_code code, const char* part, int line) {
  const char* message = infer_error_message(error);
  Require(infer_error_code(error) == code && strstr(message, part) != NULL, line, message);
  infer_error_free(error);
}

#define CHECK(condition) Require(condition, __LINE__, #condition)
#define FAILS(call, code, part) RequireError(call, code, part, __LINE__)
#define OK(call) FAILS(call, INFER_OK, "")

static const int64_t kRow[] = {1, 10};
static const float kLogits[20] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 3, 1, 4, 1, 5, 9, 2, 6, 5, 3};

static bool IsSoftmax(const float* y, const float* x) {
  double sum = 0;
  for (int i = 0; i < 10; ++i) sum += expf(x[i]);
  for (int i = 0; i < 10; ++i) {
    if (!(fabs(y[i] - expf(x[i]) / sum) < 1e-6)) return false;
  }
  return true;
}

// Frees the options.
static infer_session* SoftmaxSession(infer_session_options* options) {
  infer_load_options* load = NULL;
  infer_model* model = NULL;
  infer_session* session = NULL;
  OK(infer_load_options_create(&load));
  OK(infer_load_options_add_input(load, "logits"));
  OK(infer_model_load(model_path, load, &model));
  OK(infer_session_create(model, options, &session));
  infer_load_options_free(load);
  infer_model_free(model);
  infer_session_options_free(options);
  return session;
}

static const float* Result(const infer_session* session, size_t expected_size) {
  const void* data = NULL;
  size_t size = 0;
  OK(infer_session_output(session, 0, INFER_F32, &data, &size));
  CHECK(size == expected_size);
  return data;
}

static void DescribesAModelFromBytes(void) {
  static char bytes[1 << 16];
  FILE* file = fopen(model_path, "rb");
  CHECK(file != NULL);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  infer_model* model = NULL;
  FAILS(infer_model_from_bytes(bytes, size / 2, NULL, &model), INFER_INVALID_ARGUMENT, "");
  FAILS(infer_model_load("absent.onnx", NULL, &model), INFER_NOT_FOUND, "absent.onnx");
  CHECK(model == NULL);
  OK(infer_model_from_bytes(bytes, size, NULL, &model));

  infer_port port;
  size_t index = 9;
  CHECK(infer_model_input_count(model) == 1 && infer_model_output_count(model) == 1);
  CHECK(infer_model_weight_bytes(model) >= sizeof(float) * 64 * 48);
  CHECK(infer_model_property_key(model, 0) == NULL &&
        infer_model_property(model, "k", NULL) == NULL);
  CHECK(infer_model_output_label(model, 0, 0) == NULL && infer_model_producer(NULL) == NULL);
  OK(infer_model_input(model, 0, &port));
  CHECK(strcmp(port.name, "pixels") == 0 && port.type == INFER_F32 && port.rank == 2);
  CHECK(port.shape[0] == INFER_UNKNOWN_DIM && port.shape[1] == 64);
  OK(infer_model_output(model, 0, &port));
  CHECK(port.shape[1] == 10 && infer_type_size(port.type) == 4 && infer_type_size(99) == 0);
  OK(infer_model_output_index(model, port.name, &index));
  CHECK(index == 0);
  FAILS(infer_model_input(model, SIZE_MAX, &port), INFER_NOT_FOUND, "'pixels'");
  FAILS(infer_model_input_index(model, "pixel", &index), INFER_NOT_FOUND, "'pixels'");
  infer_model_free(model);
}

static void AppliesLoadOptions(void) {
  infer_load_options* options = NULL;
  infer_model* model = NULL;
  infer_session* session = NULL;
  OK(infer_load_options_create(&options));
  FAILS(infer_load_options_add_constant(options, "sums", INFER_F32, kLogits, 9, kRow, 2),
        INFER_INVALID_ARGUMENT, "10 elements");
  OK(infer_load_options_add_constant(options, "logits", INFER_F32, kLogits, 10, kRow, 2));
  OK(infer_load_options_add_output(options, "probabilities"));
  OK(infer_load_options_set_signature(options, ""));
  OK(infer_model_load(model_path, options, &model));
  CHECK(infer_model_input_count(model) == 0);
  OK(infer_session_create(model, NULL, &session));
  OK(infer_session_run(session));
  CHECK(IsSoftmax(Result(session, 10), kLogits));
  OK(infer_load_options_set_limits(options, 0, 0, 1, 0));
  FAILS(infer_model_load(model_path, options, &model), INFER_RESOURCE_EXHAUSTED, "max_rank");
  infer_session_free(session);
  infer_model_free(model);
  infer_load_options_free(options);
}

static void FeedsFillsAndBinds(void) {
  infer_session* session = SoftmaxSession(NULL);
  const int64_t* shape = NULL;
  int32_t rank = 0;
  CHECK(infer_model_input_count(infer_session_model(session)) == 1);
  FAILS(infer_session_run(session), INFER_FAILED_PRECONDITION, "'logits'");
  OK(infer_session_feed(session, 0, INFER_F32, kLogits, 20, NULL, INFER_NO_SHAPE));
  OK(infer_session_run(session));
  OK(infer_session_output_shape(session, 0, &shape, &rank));
  CHECK(rank == 2 && shape[0] == 2 && IsSoftmax(Result(session, 20) + 10, kLogits + 10));

  void* buffer = NULL;
  size_t size = 0;
  OK(infer_session_input(session, 0, INFER_F32, kRow, 2, &buffer, &size));
  CHECK(size == 10);
  memcpy(buffer, kLogits + 5, size * sizeof(float));
  OK(infer_session_run(session));
  CHECK(IsSoftmax(Result(session, 10), kLogits + 5));

  float y[10];
  OK(infer_session_bind_input(session, 0, INFER_F32, kLogits + 1, 10, kRow, 2));
  OK(infer_session_bind_output(session, 0, INFER_F32, y, 9));
  FAILS(infer_session_run(session), INFER_OUT_OF_RANGE, "needs 10");
  OK(infer_session_bind_output(session, 0, INFER_F32, y, 10));
  OK(infer_session_run(session));
  CHECK(Result(session, 10) == y && IsSoftmax(y, kLogits + 1));
  OK(infer_session_unbind_output(session, 0));
  OK(infer_session_run(session));
  CHECK(Result(session, 10) != y);
  OK(infer_session_unbind_input(session, 0));
  FAILS(infer_session_run(session), INFER_FAILED_PRECONDITION, "'logits'");
  infer_session_free(session);
}

static infer_session* CarryingSession(void) {
  infer_session_options* options = NULL;
  OK(infer_session_options_create(&options));
  OK(infer_session_options_add_shape(options, 0, 0, kRow, 2));
  OK(infer_session_options_add_carry(options, 0, 0));
  OK(infer_session_options_set_realtime(options, true));
  return SoftmaxSession(options);
}

static void CarriesStateInRealTime(void) {
  infer_session* session = CarryingSession();
  float once[10];
  FAILS(infer_session_feed(session, 0, INFER_F32, kLogits, 20, NULL, INFER_NO_SHAPE),
        INFER_FAILED_PRECONDITION, "realtime");
  OK(infer_session_feed(session, 0, INFER_F32, kLogits, 10, kRow, 2));
  OK(infer_session_run(session));
  memcpy(once, Result(session, 10), sizeof once);
  OK(infer_session_feed(session, 0, INFER_F32, kLogits, 10, kRow, 2));
  OK(infer_session_run_with(session, 2, INFINITY));
  CHECK(IsSoftmax(Result(session, 10), once));
  infer_session_reset_state(session);
  OK(infer_session_run(session));
  CHECK(fabsf(Result(session, 10)[9] - 0.1F) < 1e-6F);
  infer_session_free(session);
}

static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;

static void* CancelWhileRunning(void* session) {
  while (pthread_mutex_trylock(&running) != 0) infer_session_cancel(session);
  pthread_mutex_unlock(&running);
  return NULL;
}

static void StopsAtADeadlineOrWhenCancelled(void) {
  infer_session* session = CarryingSession();
  pthread_t thread;
  FAILS(infer_session_run_with(session, INT64_MAX, 0.01), INFER_DEADLINE_EXCEEDED, "");
  FAILS(infer_session_run_with(session, 1, NAN), INFER_INVALID_ARGUMENT, "timeout");
  pthread_mutex_lock(&running);
  CHECK(pthread_create(&thread, NULL, CancelWhileRunning, session) == 0);
  FAILS(infer_session_run_with(session, INT64_MAX, 1e300), INFER_CANCELLED, "");
  pthread_mutex_unlock(&running);
  pthread_join(thread, NULL);
  OK(infer_session_run(session));
  infer_session_free(session);
}

static void ProfilesTheBackEndAskedFor(void) {
  infer_session_options* options = NULL;
  OK(infer_session_options_create(&options));
  OK(infer_session_options_set_threads(options, 3));
  OK(infer_session_options_set_backend(options, INFER_BACKEND_REFERENCE));
  OK(infer_session_options_set_precision(options, INFER_PRECISION_F32));
  OK(infer_session_options_set_reorder_arithmetic(options, false));
  OK(infer_session_options_set_tuning(options, false, NULL));
  FAILS(infer_session_options_set_backend(options, 5), INFER_INVALID_ARGUMENT, "infer_backend");
  FAILS(infer_session_options_add_shape(options, 1, 0, kRow, 2), INFER_INVALID_ARGUMENT, "is 0");
  infer_session* session = SoftmaxSession(options);
  CHECK(infer_session_threads(session) >= 1 && infer_session_threads(session) <= 3);
  CHECK(infer_session_precision(session) == INFER_PRECISION_F32);

  infer_profile* profile = NULL;
  infer_step step;
  OK(infer_session_feed(session, 0, INFER_F32, kLogits, 10, kRow, 2));
  OK(infer_session_profile(session, 4, &profile));
  infer_session_free(session);
  OK(infer_profile_step(profile, 0, &step));
  CHECK(step.backend == INFER_BACKEND_REFERENCE && step.calls == 4 &&
        strstr(step.nodes, "softmax"));
  CHECK(strstr(infer_profile_trace_json(profile), "traceEvents") != NULL);
  FAILS(infer_profile_step(profile, infer_profile_step_count(profile), &step), INFER_NOT_FOUND,
        "step");
  infer_profile_free(profile);
}

static void RefusesWrongArguments(void) {
  infer_session* session = SoftmaxSession(NULL);
  const infer_code invalid = INFER_INVALID_ARGUMENT;
  float y[10];
  FAILS(infer_session_run(NULL), invalid, "infer_session_run");
  FAILS(infer_model_load(model_path, NULL, NULL), invalid, "NULL");
  FAILS(infer_session_feed(session, 0, INFER_F32, NULL, 10, kRow, 2), invalid, "null");
  FAILS(infer_session_feed(session, 0, INFER_F32, kLogits, 10, NULL, 2), invalid, "NULL");
  FAILS(infer_session_feed(session, 0, INFER_F32, kLogits, 10, kRow, -2), invalid, "rank -2");
  FAILS(infer_session_feed(session, 0, INFER_I32, kLogits, 10, kRow, 2), invalid, "not i32");
  FAILS(infer_session_feed(session, 0, 267, kLogits, 10, kRow, 2), invalid, "infer_type");
  // One past the inputs is not the first output, and no index wraps around to an input.
  FAILS(infer_session_bind_input(session, 1, INFER_F32, y, 10, kRow, 2), INFER_NOT_FOUND, "input");
  FAILS(infer_session_bind_output(session, SIZE_MAX, INFER_F32, y, 10), INFER_NOT_FOUND, "output");
  infer_session_cancel(NULL);
  infer_session_free(NULL);
  CHECK(infer_session_arena_bytes(NULL) == 0 && strchr(infer_version(), '.') != NULL);
  infer_session_free(session);
}

// The `count` largest of the softmax of twice the input.
static infer_model* BestOf(const infer_model* softmax, int64_t count) {
  const int64_t rows[] = {INFER_UNKNOWN_DIM, 10};
  const int64_t one = 1;
  infer_graph* graph = NULL;
  infer_model* model = NULL;
  infer_value x[2];
  infer_value best[2];
  OK(infer_graph_create(&graph));
  OK(infer_graph_input(graph, "x", INFER_F32, rows, 2, &x[0]));
  x[1] = 99;
  FAILS(infer_graph_op(graph, "Add", x, 2, x, 1), INFER_INVALID_ARGUMENT, "99");
  x[1] = x[0];
  OK(infer_graph_op(graph, "Add", x, 2, x, 1));
  OK(infer_graph_call(graph, softmax, x, 1, x, 1));
  OK(infer_graph_constant(graph, INFER_I64, &count, 1, &one, 1, &x[1]));
  OK(infer_graph_set_int(graph, "axis", 1));
  OK(infer_graph_op(graph, "TopK", x, 2, best, 2));
  OK(infer_graph_output(graph, "classes", best[1]));
  OK(infer_graph_build(graph, &model));
  FAILS(infer_graph_op(graph, "Relu", x, 1, x, 1), INFER_FAILED_PRECONDITION, "Build");
  infer_graph_free(graph);
  return model;
}

static void BuildsBoundsAndReplaces(void) {
  const int64_t most[] = {2, 10};
  infer_session* softmax = SoftmaxSession(NULL);
  infer_model* two = BestOf(infer_session_model(softmax), 2);
  infer_model* three = BestOf(infer_session_model(softmax), 3);
  infer_session_options* options = NULL;
  infer_session* session = NULL;
  OK(infer_session_options_create(&options));
  OK(infer_session_options_set_realtime(options, true));
  OK(infer_session_options_add_max_shape(options, 0, most, 2));
  OK(infer_session_create(two, options, &session));
  FAILS(infer_session_replace(session, three), INFER_INVALID_ARGUMENT, "same ports");
  OK(infer_session_replace(session, two));
  infer_model_free(two);
  infer_model_free(three);
  const void* data = NULL;
  size_t size = 0;
  OK(infer_session_feed(session, 0, INFER_F32, kLogits + 10, 10, NULL, INFER_NO_SHAPE));
  OK(infer_session_run(session));
  OK(infer_session_output(session, 0, INFER_I64, &data, &size));
  CHECK(size == 2 && ((const int64_t*)data)[0] == 5 && ((const int64_t*)data)[1] == 7);
  infer_session_options_free(options);
  infer_session_free(session);
  infer_session_free(softmax);
}

static void PassesStrings(void) {
  const int64_t one = 1;
  const int64_t open = INFER_UNKNOWN_DIM;
  const infer_string last = {"end", 3};
  const infer_string words[] = {{"a\0b", 3}, {NULL, 0}, {NULL, 1}};
  infer_graph* graph = NULL;
  infer_model* model = NULL;
  infer_session* session = NULL;
  infer_value parts[2];
  OK(infer_graph_create(&graph));
  OK(infer_graph_input(graph, "words", INFER_STRING, &open, 1, &parts[0]));
  OK(infer_graph_constant(graph, INFER_STRING, &last, 1, &one, 1, &parts[1]));
  OK(infer_graph_set_int(graph, "axis", 0));
  OK(infer_graph_op(graph, "Concat", parts, 2, parts, 1));
  OK(infer_graph_output(graph, "all", parts[0]));
  OK(infer_graph_build(graph, &model));
  OK(infer_session_create(model, NULL, &session));

  const void* data = NULL;
  size_t size = 0;
  FAILS(infer_session_feed(session, 0, INFER_STRING, words, 3, NULL, INFER_NO_SHAPE),
        INFER_INVALID_ARGUMENT, "NULL");
  OK(infer_session_feed(session, 0, INFER_STRING, words, 2, NULL, INFER_NO_SHAPE));
  OK(infer_session_run(session));
  OK(infer_session_output(session, 0, INFER_STRING, &data, &size));
  const infer_string* all = data;
  CHECK(size == 3 && all[0].size == 3 && memcmp(all[0].data, "a\0b", 3) == 0 && all[1].size == 0 &&
        memcmp(all[2].data, "end", 3) == 0);
  CHECK(infer_model_variable_count(model) == 0);
  FAILS(infer_session_variable(session, 0, INFER_F32, &data, NULL), INFER_NOT_FOUND, "no variable");
  infer_session_free(session);
  infer_model_free(model);
  infer_graph_free(graph);
}

static void DecodesTokens(void) {
  const int64_t open[] = {1, INFER_UNKNOWN_DIM};
  const int64_t square[] = {2, 2};
  const int64_t tokens[] = {0, 1, 2};
  infer_graph* graph = NULL;
  infer_model* model = NULL;
  infer_decoder* decoder = NULL;
  infer_value parts[2];
  OK(infer_graph_create(&graph));
  OK(infer_graph_input(graph, "table", INFER_F32, square, 2, &parts[0]));
  OK(infer_graph_input(graph, "input_ids", INFER_I64, open, 2, &parts[1]));
  OK(infer_graph_op(graph, "Gather", parts, 2, parts, 1));
  OK(infer_graph_output(graph, "logits", parts[0]));
  OK(infer_graph_build(graph, &model));
  OK(infer_decoder_create(model, 8, NULL, &decoder));
  infer_model_free(model);
  infer_graph_free(graph);

  infer_port port;
  const float* logits = NULL;
  size_t size = 0;
  CHECK(infer_decoder_input_count(decoder) == 1 && infer_decoder_vocabulary_size(decoder) == 2);
  OK(infer_decoder_input(decoder, 0, &port));
  CHECK(strcmp(port.name, "table") == 0 && infer_decoder_max_tokens(decoder) == 8);
  OK(infer_decoder_feed(decoder, 0, INFER_F32, kLogits, 4, NULL, INFER_NO_SHAPE));
  OK(infer_decoder_append(decoder, tokens, 2, &logits, &size));
  CHECK(size == 2 && logits[0] == 2 && logits[1] == 3);
  FAILS(infer_decoder_append(decoder, tokens, 3, &logits, NULL), INFER_INVALID_ARGUMENT,
        "vocabulary");
  OK(infer_decoder_rewind(decoder, 1));
  CHECK(infer_decoder_size(decoder) == 1);
  infer_decoder_reset(decoder);
  CHECK(infer_decoder_size(decoder) == 0);
  infer_decoder_free(decoder);
}

static infer_error* SameType(void* context, const infer_attributes* attributes,
                             const infer_tensor* inputs, size_t input_count,
                             infer_output_types* outputs) {
  infer_tensor absent;
  CHECK(context != NULL && input_count == 1 && !infer_attribute(attributes, "absent", &absent) &&
        infer_attribute_string(attributes, "absent", 0).data == NULL);
  return infer_output_types_add(outputs, inputs[0].type, inputs[0].shape, inputs[0].rank);
}

static infer_error* Scale(void* context, const infer_attributes* attributes,
                          const infer_tensor* inputs, size_t input_count,
                          const infer_tensor* outputs, size_t output_count) {
  const float factor = *(const float*)context;
  CHECK(attributes != NULL && input_count == 1 && output_count == 1);
  if (factor == 0) return infer_error_create(INFER_INVALID_ARGUMENT, "no factor");
  for (size_t i = 0; i < inputs[0].size; ++i)
    ((float*)outputs[0].data)[i] = factor * ((const float*)inputs[0].data)[i];
  return NULL;
}

static void RunsACustomOp(void) {
  float factor = 3;
  const infer_custom_op op = {NULL, "Softmax", SameType, Scale, &factor, false};
  infer_load_options* options = NULL;
  infer_model* model = NULL;
  infer_session* session = NULL;
  OK(infer_load_options_create(&options));
  OK(infer_load_options_add_input(options, "logits"));
  OK(infer_load_options_add_custom_op(options, &op));
  OK(infer_model_load(model_path, options, &model));
  OK(infer_session_create(model, NULL, &session));
  OK(infer_session_feed(session, 0, INFER_F32, kLogits, 10, kRow, 2));
  OK(infer_session_run(session));
  CHECK(Result(session, 10)[9] == 27);
  factor = 0;
  FAILS(infer_session_run(session), INFER_INVALID_ARGUMENT, "no factor");
  const infer_tensor value = {INFER_F32, 0, NULL, &factor, 1};
  FAILS(infer_session_set_variable(session, 0, &value), INFER_NOT_FOUND, "no variable");
  infer_session_free(session);
  infer_model_free(model);
  infer_load_options_free(options);
}

static void* AskTheBatcher(void* batcher) {
  float logits[10];
  memcpy(logits, kLogits + 10, sizeof logits);
  const infer_tensor input = {INFER_F32, 2, kRow, logits, 10};
  infer_results* results = NULL;
  infer_tensor output;
  OK(infer_batcher_run(batcher, &input, 1, INFINITY, &results));
  OK(infer_results_output(results, 0, &output));
  CHECK(output.rank == 2 && output.shape[0] == 1 && IsSoftmax(output.data, logits));
  FAILS(infer_results_output(results, 1, &output), INFER_NOT_FOUND, "output");
  infer_results_free(results);
  return NULL;
}

static void BatchesTheRequestsOfThreads(void) {
  infer_load_options* options = NULL;
  infer_model* model = NULL;
  infer_batcher* batcher = NULL;
  pthread_t other;
  OK(infer_load_options_create(&options));
  OK(infer_load_options_add_input(options, "logits"));
  OK(infer_model_load(model_path, options, &model));
  OK(infer_batcher_create(model, 2, 60, 8, NULL, &batcher));
  CHECK(pthread_create(&other, NULL, AskTheBatcher, batcher) == 0);
  AskTheBatcher(batcher);
  pthread_join(other, NULL);
  CHECK(infer_batcher_stats(batcher).requests == 2 && infer_batcher_stats(batcher).batches == 1);
  infer_batcher_shutdown(batcher);
  infer_batcher_free(batcher);
  infer_model_free(model);
  infer_load_options_free(options);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  model_path = argv[1];
  DescribesAModelFromBytes();
  AppliesLoadOptions();
  FeedsFillsAndBinds();
  CarriesStateInRealTime();
  StopsAtADeadlineOrWhenCancelled();
  ProfilesTheBackEndAskedFor();
  BuildsBoundsAndReplaces();
  PassesStrings();
  DecodesTokens();
  RunsACustomOp();
  BatchesTheRequestsOfThreads();
  RefusesWrongArguments();
  return EXIT_SUCCESS;
}
