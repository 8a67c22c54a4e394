// The kernels' own source, compiled for the CPU.
#include "cuda/kernels/table.cu"  // NOLINT(bugprone-suspicious-include)
#include "cuda_tiled.cuh"

/// Runs the example's kernel on host memory. Returns whether it came to an end.
extern "C" [[gnu::visibility("default")]] bool emulator_run_example(int m, int n, int k, const float* a, const float* b,
                                                                    float* c) {
  const auto tiles = [](int size) { return static_cast<unsigned>((size + tile - 1) / tile); };
  emulator::starts_early = false;
  return emulator::run_grid({tiles(n), tiles(m), 1}, {tile, tile, 1}, 0, [=] { tiled_product(m, n, k, a, b, c); })
      .empty();
}
