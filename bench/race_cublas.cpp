// Races tilemul against cuBLAS on cuda:0, from the same memory, and checks each result. scripts/gpu runs it.
//
//     race_cublas [SEED]     the seed draws the middle sizes
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tilemul/device.h"

namespace {

using Index = std::int64_t;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}
void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}
void check(tilemul_status status) {
  if (status != TILEMUL_OK) throw std::runtime_error(tilemul_last_error());
}

struct Kind {
  const char* name;
  tilemul_type type;
  cudaDataType_t rival_type;
  int size, fraction_bits;
  double tolerance;  // of the distance from cuBLAS's result
};

constexpr Kind kinds[] = {{"float32", TILEMUL_FLOAT32, CUDA_R_32F, 4, 23, 3e-5},
                          {"bfloat16", TILEMUL_BFLOAT16, CUDA_R_16BF, 2, 7, 1e-2},
                          {"float16", TILEMUL_FLOAT16, CUDA_R_16F, 2, 10, 2e-3},
                          {"float64", TILEMUL_FLOAT64, CUDA_R_64F, 8, 52, 1e-13}};

/// Row-major. The weights, B, are stored as k x n, or as n x k if `transposed`.
struct Shape {
  int m, n, k;
  bool transposed;
};

/// Large, middle and skinny. The sides are multiples of 8, which cuBLAS needs for its best kernels.
std::vector<std::vector<Shape>> classes_of(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto side = [&](int least, int most) { return static_cast<int>(least + random() % (most - least)) / 8 * 8; };
  std::vector<std::vector<Shape>> classes(3);
  for (const bool transposed : {false, true}) {
    for (const int size : {4096, 8192}) classes[0].push_back({size, size, size, transposed});
    classes[0].push_back({side(4096, 8192), side(4096, 8192), side(4096, 8192), transposed});
    for (int i = 0; i < 8; ++i)
      classes[1].push_back({side(1000, 3000), side(1000, 3000), side(1000, 3000), transposed});
    for (const int m : {1, 4, 16, 64}) classes[2].push_back({m, 4096, 4096, transposed});
  }
  return classes;
}

constexpr Index most_elements = Index{8192} * 8192, ballast_bytes = Index{1} << 30;

std::uint64_t bias_of(const Kind& kind) { return (std::uint64_t{1} << (8 * kind.size - 2 - kind.fraction_bits)) - 1; }

/// Between 1/16 and 1 in size. Zeros would draw less power, and so run faster.
std::vector<char> random_numbers(const Kind& kind, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const std::uint64_t kept = std::uint64_t{1} << (8 * kind.size - 1) | ((std::uint64_t{1} << kind.fraction_bits) - 1);
  std::vector<char> bytes(most_elements * kind.size);
  for (Index i = 0; i < most_elements; ++i) {
    const std::uint64_t draw = random(), bits = (draw & kept) | (bias_of(kind) - 1 - (draw >> 56 & 3))
                                                                    << kind.fraction_bits;
    std::memcpy(&bytes[i * kind.size], &bits, kind.size);
  }
  return bytes;
}

/// Subnormals count as 0, and NaN and Inf as huge.
double number(const Kind& kind, const std::vector<char>& bytes, Index i) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[i * kind.size], kind.size);
  const std::uint64_t exponent = bits >> kind.fraction_bits & (2 * bias_of(kind) + 1);
  if (exponent == 0) return 0;
  return std::bit_cast<double>(bits >> (8 * kind.size - 1) << 63 | (exponent - bias_of(kind) + 1023) << 52 |
                               bits << (64 - kind.fraction_bits) >> 12);
}

class Race {
 public:
  Race() {
    check(tilemul_stream_wrap("cuda:0", cudaStreamLegacy, &stream_));
    check(cublasCreate(&rival_));  // on the same stream; its default mode has no TF32
    for (char** memory : {&a_, &b_, &c_}) check(cudaMalloc(reinterpret_cast<void**>(memory), most_elements * 8));
    check(cudaMalloc(&ballast_, ballast_bytes));
    check(cudaEventCreate(&begin_));
    check(cudaEventCreate(&end_));
  }

  void load(const Kind& kind) {
    kind_ = kind;
    host_a_ = random_numbers(kind, 1);
    host_b_ = random_numbers(kind, 2);
    check(cudaMemcpy(a_, host_a_.data(), host_a_.size(), cudaMemcpyDefault));
    check(cudaMemcpy(b_, host_b_.data(), host_b_.size(), cudaMemcpyDefault));
  }

  /// Prints a row of the table. Returns our speed as a share of cuBLAS's.
  double run(const Shape& shape) {
    const auto ours = [&](char* b) { multiply(shape, a_, b, c_, stream_); };
    const auto theirs = [&](char* b) { multiply_with_rival(shape, b); };
    const std::vector<char> result = result_of(shape, ours);
    const bool right = distance(result, result_of(shape, theirs)) < kind_.tolerance &&
                       (kind_.size == 2 || has_cpu_bits(shape, result));
    all_right &= right;

    std::vector<double> our_times, their_times;
    for (int round = 0; round < 7; ++round) {
      our_times.push_back(seconds(shape, ours));
      their_times.push_back(seconds(shape, theirs));
    }
    const double time = median(our_times), ratio = median(their_times) / time;
    const char* verdict = kind_.size == 2 ? "close" : "the CPU's bits";
    std::printf("| %s | %d x %d x %d | %s | %.1f | %.1f | %.2f | %s |\n", kind_.name, shape.m, shape.n, shape.k,
                shape.transposed ? "NT" : "NN", time * 1e6, 2e-12 * shape.m * shape.n * shape.k / time, ratio,
                right ? verdict : "WRONG");
    std::fflush(stdout);
    return ratio;
  }

  /// The microseconds that the host spends on a call, ours and then theirs, in a row of tiny products.
  std::pair<double, double> launch_costs() {
    static constexpr Shape tiny = {64, 64, 64, true};
    const auto cost = [](const auto& product) {
      constexpr int calls = 200;
      std::vector<double> times;
      for (int round = 0; round < 15; ++round) {
        check(cudaDeviceSynchronize());
        const auto begin = std::chrono::steady_clock::now();
        for (int i = 0; i < calls; ++i) product();
        times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begin).count());
      }
      return median(times) / calls;
    };
    return {cost([&] { multiply(tiny, a_, b_, c_, stream_); }), cost([&] { multiply_with_rival(tiny, b_); })};
  }

  bool all_right = true;

 private:
  static constexpr double zero = 0;  // in either type

  const void* one() const {
    static constexpr float narrow = 1;
    static constexpr double wide = 1;
    return kind_.size == 8 ? static_cast<const void*>(&wide) : &narrow;
  }

  static double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
  }

  /// Without a stream, on the CPU.
  void multiply(const Shape& shape, const char* a, const char* b, char* c, tilemul_stream* stream) const {
    const auto [m, n, k, transposed] = shape;
    const tilemul_matrix x = tilemul_strided(kind_.type, a, m, k, k, 1), y = tilemul_strided(kind_.type, c, m, n, n, 1);
    const tilemul_matrix w = tilemul_strided(kind_.type, b, k, n, transposed ? 1 : n, transposed ? k : 1);
    const tilemul_options cpu = {.size = sizeof cpu, .device = "cpu"};
    check(stream != nullptr ? tilemul_stream_gemm(stream, 1, one(), &x, &w, &zero, &y, nullptr, nullptr)
                            : tilemul_gemm(one(), &x, &w, &zero, &y, &cpu));
  }

  void multiply_with_rival(const Shape& shape, const char* b) const {
    check(cublasGemmEx(rival_, shape.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, shape.n, shape.m, shape.k,
                       one(), b, kind_.rival_type, shape.transposed ? shape.k : shape.n, a_, kind_.rival_type, shape.k,
                       &zero, c_, kind_.rival_type, shape.n, kind_.size == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                       CUBLAS_GEMM_DEFAULT));
  }

  std::vector<char> result_of(const Shape& shape, const auto& product) {
    std::vector<char> result(Index{shape.m} * shape.n * kind_.size);
    check(cudaMemset(c_, 0xff, result.size()));
    product(b_);
    check(cudaMemcpy(result.data(), c_, result.size(), cudaMemcpyDefault));
    return result;
  }

  double distance(const std::vector<char>& result, const std::vector<char>& expected) const {
    double error = 0, size = 0;
    for (Index i = 0; i < std::ssize(result) / kind_.size; ++i) {
      const double x = number(kind_, result, i), y = number(kind_, expected, i);
      error += (x - y) * (x - y);
      size += y * y;
    }
    return std::sqrt(error / size);
  }

  bool has_cpu_bits(const Shape& shape, const std::vector<char>& result) const {
    std::vector<char> expected(result.size());
    multiply(shape, host_a_.data(), host_b_.data(), expected.data(), nullptr);
    return result == expected;
  }

  /// The ballast empties L2, and keeps the GPU busy while the host queues, so that neither side's launch cost counts.
  /// Few rows meet other weights in each call, as they do in a model.
  double seconds(const Shape& shape, const auto& product) {
    const Index elements = Index{shape.n} * shape.k, copies = shape.m <= 64 ? most_elements / elements : 1;
    const int calls = shape.m < 4096 ? 16 : 3;
    for (int i = 0; i < 4; ++i) check(cudaMemsetAsync(ballast_, i, ballast_bytes));
    check(cudaEventRecord(begin_));
    for (int i = 0; i < calls; ++i) product(b_ + i % copies * elements * kind_.size);
    check(cudaEventRecord(end_));
    check(cudaEventSynchronize(end_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, begin_, end_));
    return milliseconds / 1e3 / calls;
  }

  Kind kind_{};
  tilemul_stream* stream_ = nullptr;
  cublasHandle_t rival_ = nullptr;
  cudaEvent_t begin_ = nullptr, end_ = nullptr;
  char *a_ = nullptr, *b_ = nullptr, *c_ = nullptr;
  void* ballast_ = nullptr;
  std::vector<char> host_a_, host_b_;
};

}  // namespace

int main(int count, char** arguments) try {
  const auto classes = classes_of(count > 1 ? std::stoull(arguments[1]) : 0);
  Race race;
  std::string summary = "\n| type | large | middle | skinny | us a launch | cuBLAS's |\n|---|--:|--:|--:|--:|--:|\n";
  const auto append = [&](const char* format, auto... values) {
    char text[64];
    std::snprintf(text, sizeof text, format, values...);
    summary += text;
  };
  std::puts("| type | m x n x k | layout | us | TFLOP/s | of cuBLAS | result |\n|---|---|---|--:|--:|--:|---|");
  for (const Kind& kind : kinds) {
    race.load(kind);
    append("| %s |", kind.name);
    for (const std::vector<Shape>& shapes : classes) {
      double product = 1, worst = INFINITY;
      for (const Shape& shape : shapes) {
        const double ratio = race.run(shape);
        product *= ratio;
        worst = std::min(worst, ratio);
      }
      append(" %.2f (%.2f) |", std::pow(product, 1 / static_cast<double>(shapes.size())), worst);
    }
    const auto [ours, theirs] = race.launch_costs();
    append(" %.1f | %.1f |\n", ours, theirs);
  }
  std::fputs(summary.c_str(), stdout);
  return race.all_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "race_cublas: %s\n", error.what());
  return 1;
}
