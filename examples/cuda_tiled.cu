// Times the kernel of cuda_tiled.cuh beside tilemul's own, on the same memory and stream, and compares their bits.
#include <tilemul/device.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "cuda_tiled.cuh"

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "cuda_tiled: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

static void check(tilemul_status status) {
  if (status == TILEMUL_OK) return;
  std::fprintf(stderr, "cuda_tiled: %s\n", tilemul_last_error());
  std::exit(1);
}

int main() {
  constexpr int n = 4096;
  constexpr std::size_t elements = std::size_t{n} * n;
  tilemul_stream* stream = nullptr;
  check(tilemul_stream_wrap("cuda:0", cudaStreamLegacy, &stream));

  std::vector<float> inputs(2 * elements);
  for (float& x : inputs) x = static_cast<float>(drand48() - 0.5);
  float* a = nullptr;
  check(cudaMalloc(&a, 3 * elements * sizeof(float)));
  float *b = a + elements, *c = b + elements;
  check(cudaMemcpy(a, inputs.data(), 2 * elements * sizeof(float), cudaMemcpyDefault));

  cudaEvent_t begin = nullptr, end = nullptr;
  check(cudaEventCreate(&begin));
  check(cudaEventCreate(&end));
  const auto time = [&](const char* name, const auto& multiply) {
    multiply();  // the first call also loads the kernel
    check(cudaMemset(c, 0xff, elements * sizeof(float)));
    check(cudaEventRecord(begin));
    multiply();
    check(cudaEventRecord(end));
    std::vector<float> result(elements);
    check(cudaMemcpy(result.data(), c, elements * sizeof(float), cudaMemcpyDefault));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, begin, end));
    std::printf("%-14s %6.1f TFLOP/s\n", name, 2e-9 * n * n * n / milliseconds);
    return result;
  };

  const auto plain = time("16 x 16 tiles", [&] {
    tiled_product<<<dim3(n / tile, n / tile), dim3(tile, tile)>>>(n, n, n, a, b, c);
    check(cudaGetLastError());
  });
  const auto tuned = time("tilemul", [&] {
    const auto view = [](float* data) { return tilemul_strided(TILEMUL_FLOAT32, data, n, n, n, 1); };
    const tilemul_matrix left = view(a), right = view(b), result = view(c);
    const float one = 1, zero = 0;
    check(tilemul_stream_gemm(stream, 1, &one, &left, &right, &zero, &result, nullptr, nullptr));
  });
  tilemul_stream_destroy(stream);

  const bool same = std::memcmp(plain.data(), tuned.data(), elements * sizeof(float)) == 0;
  std::puts(same ? "The bits are the same." : "The bits differ.");
  return same ? 0 : 1;
}
