// The textbook's tiled product, C = A B on row-major matrices: the first rung of the ladder in docs/internals/cuda.md.
//
// A thread that computed an element of C alone would read a row of A and a column of B from global memory: two loads
// for each multiply-add. Here 16 x 16 threads share the work of loading. Each brings one element of A and one of B into
// shared memory, and then uses 16 of each, so the traffic to global memory falls sixteen-fold.
#pragma once

constexpr int tile = 16;

// Launch it with blocks of tile x tile threads, one for each tile of C.
static __global__ void tiled_product(int m, int n, int k, const float* a, const float* b, float* c) {
  __shared__ float a_tile[tile][tile], b_tile[tile][tile];

  // x changes fastest within a warp, so it runs along rows: a warp's loads and stores are then contiguous.
  const int x = threadIdx.x, y = threadIdx.y;
  const long row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;

  float total = 0, sum = 0;
  for (long start = 0; start < k; start += tile) {
    // A thread past the edge of C stays, since the others need its loads. Past the end of k, -0 * +0 changes no sum.
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : -0.0F;
    b_tile[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0.0F;
    __syncthreads();  // nobody reads the tiles before they are whole

    for (int p = 0; p < tile; ++p) sum = fmaf(a_tile[y][p], b_tile[p][x], sum);
    __syncthreads();  // nobody overwrites them while others still read

    // Starting a new sum every 256 terms is all that it takes to get tilemul's bits.
    if ((start + tile) % 256 == 0 || start + tile >= k) {
      total += sum;
      sum = 0;
    }
  }
  if (row < m && column < n) c[row * n + column] = total;
}
