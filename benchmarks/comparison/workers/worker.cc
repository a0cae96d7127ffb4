// Serves one engine to benchmarks/compare.py: a command on each line of standard input, and one
// line of JSON in answer. After an error it prints the message to standard error and ends.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include "engine.h"

namespace infer::benchmarks {
namespace {

using Clock = std::chrono::steady_clock;

double Since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double TimeRuns(Engine& engine, int64_t times) {
  const Clock::time_point start = Clock::now();
  engine.Run(times);
  return Since(start);
}

// Runs are timed in groups long enough to make the clock's own cost vanish. The first tenth of the
// time, and at least one run, refills the caches that the other engines emptied. A run that takes
// all the time stands alone: a cold cache is nothing to it.
double MedianSeconds(Engine& engine, double seconds) {
  constexpr double kShortestSample = 50e-6;
  const Clock::time_point start = Clock::now();
  int64_t group = 1;
  do {
    const double taken = TimeRuns(engine, group);
    if (taken >= seconds) return taken / static_cast<double>(group);
    if (taken < kShortestSample) group *= 2;
  } while (Since(start) < seconds / 10);
  std::vector<double> samples;
  while (samples.empty() || Since(start) < seconds) {
    samples.push_back(TimeRuns(engine, group) / static_cast<double>(group));
  }
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

// Under a quota most runs are fast and a few wait for the next period, so only the mean tells. The
// first period starts with its whole quota, and is left out.
double MeanSeconds(Engine& engine, double seconds) {
  constexpr double kPeriod = 0.1;
  for (double taken = 0; taken < kPeriod;) taken += TimeRuns(engine, 1);
  double taken = 0;
  double runs = 0;
  for (; taken < std::max(seconds, 5 * kPeriod); ++runs) taken += TimeRuns(engine, 1);
  return taken / runs;
}

int64_t StatusBytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) continue;
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

std::string Word(std::istream& line) {
  std::string word;
  line >> std::quoted(word);
  return word;
}

// TYPE FILE DIM...
Array ReadArray(std::istream& line) {
  Array array{Word(line)};
  const std::string path = Word(line);
  for (int64_t dim = 0; line >> dim;) array.shape.push_back(dim);
  array.bytes.resize(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(array.bytes.data()), std::ssize(array.bytes));
  return array;
}

// Output i goes to the file named `prefix` and i.
void WriteOutputs(const std::vector<Array>& arrays, const std::string& prefix,
                  std::ostream& reply) {
  int index = 0;
  reply << R"("outputs": [)";
  for (const Array& array : arrays) {
    reply << (index > 0 ? "," : "") << R"({"type": ")" << array.type << R"(", "shape": [)";
    for (size_t i = 0; i < array.shape.size(); ++i) reply << (i > 0 ? "," : "") << array.shape[i];
    reply << "]}";
    std::ofstream(prefix + std::to_string(index++), std::ios::binary)
        .write(reinterpret_cast<const char*>(array.bytes.data()), std::ssize(array.bytes));
  }
  reply << "]";
}

void Serve() {
  Job job;
  std::unique_ptr<Engine> engine;
  for (std::string text; std::getline(std::cin, text);) {
    std::istringstream line(text);
    std::ostringstream reply;
    reply.precision(12);
    const std::string command = Word(line);
    if (command == "input") {
      const std::string name = Word(line);
      job.inputs[name] = ReadArray(line);
    } else if (command == "dim") {
      const std::string name = Word(line);
      job.named_dims[name] = std::stoll(Word(line));
    } else if (command == "forget") {
      engine.reset();
      job = {};
    } else if (command == "start") {
      job.model = Word(line);
      job.threads = std::stoi(Word(line));
      job.backend = Word(line);
      job.precision = Word(line);
      const Clock::time_point start = Clock::now();
      engine = StartEngine(job);
      reply << R"("seconds": )" << Since(start) << R"(, "peak_bytes": )" << StatusBytes("VmHWM:")
            << R"(, "precision": ")" << job.precision << '"';
    } else if (engine == nullptr) {
      throw std::runtime_error("'" + command + "' came before 'start'");
    } else if (command == "time") {
      reply << R"("seconds": )" << MedianSeconds(*engine, std::stod(Word(line)));
    } else if (command == "mean") {
      reply << R"("seconds": )" << MeanSeconds(*engine, std::stod(Word(line)));
    } else if (command == "feed_and_run") {
      const Clock::time_point start = Clock::now();
      engine->FeedAgain();
      engine->Run(1);
      reply << R"("seconds": )" << Since(start) << R"(, "resident_bytes": )"
            << StatusBytes("VmRSS:");
    } else if (command == "outputs") {
      WriteOutputs(engine->Outputs(), Word(line), reply);
    } else if (command == "run") {
      engine->Run(std::stoll(Word(line)));
    } else if (command == "variables") {
      WriteOutputs(engine->Variables(), Word(line), reply);
    } else if (command == "flops") {
      reply << R"("flops": )" << engine->Flops();
    } else if (command == "add_session") {
      const int64_t before = StatusBytes("VmRSS:");
      reply << R"("arena_bytes": )" << engine->AddSession();
      reply << R"(, "added_bytes": )" << StatusBytes("VmRSS:") - before;
    } else {
      throw std::runtime_error("unknown command '" + command + "'");
    }
    std::cout << '{' << reply.str() << "}\n" << std::flush;
  }
}

}  // namespace
}  // namespace infer::benchmarks

int main() {
  try {
    infer::benchmarks::Serve();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
