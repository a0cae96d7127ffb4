// fma_peak THREADS: prints the f32 FLOP/s of multiply-adds that touch no memory, on the
// widest vectors of the CPU that it was compiled on.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr int kBytes = 64;
#elif defined(__AVX__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

#if defined(__x86_64__)
constexpr int kChains = 12;  // At least latency times units, and within the registers.
#else
constexpr int kChains = 24;
#endif
constexpr int64_t kRounds = 10'000'000;

void MultiplyAdd() {
  using Vector [[gnu::vector_size(kBytes)]] = float;
  volatile float opaque = 0.5F;
  const Vector factor = Vector{} + opaque;
  Vector sums[kChains];
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (int64_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) {
    for (int lane = 0; lane < kBytes / 4; ++lane) opaque = sum[lane];
  }
}

double BestRate(int threads) {
  double best = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> workers(threads);
    for (std::jthread& worker : workers) worker = std::jthread(MultiplyAdd);
    workers.clear();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best =
        std::max(best, 2.0 * kBytes / sizeof(float) * kChains * kRounds * threads / taken.count());
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::stoi(argv[1]) : 1;
  std::printf("%.6g\n", BestRate(threads));
}
