#ifndef INFER_BENCHMARKS_COMPARISON_WORKERS_ENGINE_H_
#define INFER_BENCHMARKS_COMPARISON_WORKERS_ENGINE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// What a worker needs of a runtime. Failures are exceptions, since both peers' are.

namespace infer::benchmarks {

struct Array {
  std::string
      type;  // "f32", "i64", "bool" and so on. A "string" is padded with zeros to the longest.
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;
};

inline Array MakeArray(std::string type, std::vector<int64_t> shape, const void* data,
                       size_t size) {
  const auto* begin = static_cast<const std::byte*>(data);
  return {std::move(type), std::move(shape), {begin, begin + size}};
}

struct Job {
  std::string model;
  int threads = 1;
  std::string backend;
  std::string precision;  // An engine that has no such precision sets it to "f32".
  std::map<std::string, Array> inputs;
  std::map<std::string, int64_t> named_dims;
};

class Engine {
 public:
  virtual ~Engine() = default;

  virtual void Run(int64_t times) = 0;
  virtual std::vector<Array> Outputs() = 0;

  // The rest is asked of libinfer alone.
  virtual void FeedAgain() { Refuse(); }
  virtual std::vector<Array> Variables() { Refuse(); }  // In the order of their names.
  virtual double Flops() { Refuse(); }
  // Starts and keeps another session like the first. Returns its arena's bytes.
  virtual size_t AddSession() { Refuse(); }

 private:
  [[noreturn]] static void Refuse() { throw std::runtime_error("only libinfer does that"); }
};

// Goes from the model's file to its first result. Each worker links one definition. The job
// outlives the engine.
std::unique_ptr<Engine> StartEngine(Job& job);

}  // namespace infer::benchmarks

#endif  // INFER_BENCHMARKS_COMPARISON_WORKERS_ENGINE_H_
