// The kernels that are compiled. Types, layouts and epilogues are run-time values wherever the inner loop allows.
#include "cuda/kernels/exact.cuh"
#include "cuda/kernels/mma_sync.cuh"
#include "cuda/kernels/pack.cuh"
#include "cuda/kernels/wgmma.cuh"

namespace tilemul::internal::cuda {
namespace {

template <class Body>
__global__ void __launch_bounds__(Body::threads, Body::blocks)
    kernel(const typename Body::Arguments __grid_constant__ arguments) {
  Body::run(arguments);
}

template <class Body>
Kernel make() {
  Kernel made = {ptx::entry(kernel<Body>), Body::threads, Body::shared_bytes, Body::rows, Body::columns};
  if constexpr (requires { Body::pooled_registers; }) made.pooled_registers = Body::pooled_registers;
  return made;
}

/// Hopper's one kernel, with each tile that a plan may give it.
std::vector<Kernel> hopper_tiles() {
  std::vector<Kernel> tiles;
  const auto add = [&](int rows, int cluster, int narrowest, int widest) {
    for (int columns = widest; columns >= narrowest; columns -= piece_columns) {
      Kernel& tile = tiles.emplace_back(make<Wgmma>());
      tile.tile_rows = rows;
      tile.tile_columns = columns;
      tile.cluster = cluster;
    }
  };
  add(128, 2, 128, 256);
  add(128, 1, 32, 256);
  add(64, 1, 32, 128);
  return tiles;
}

}  // namespace

// Every GPU since Ampere gives a block 99 KiB of shared memory. A tile that needs more is used only where it fits.
const Kernels& kernels() {
  static const Kernels& table = *new Kernels{
      {
          {"float32",
           {make<Exact<Lanes<float, 8, 8>, 4, 2, 16, 2, 1, 2>>(), make<Exact<Lanes<float, 8, 4>, 2, 2, 16, 3, 1, 4>>(),
            make<Exact<Lanes<float, 4, 4>, 1, 4, 16, 4, 1, 4>>()}},
          {"float64",
           {make<Exact<Lanes<double, 8, 4>, 4, 2, 8, 2, 1, 1>>(),
            make<Exact<Lanes<double, 4, 4>, 1, 4, 16, 2, 1, 4>>()}},
          {"float64 tensor-core",
           {make<Exact<TensorLanes<64, 32>, 2, 4, 16, 3, 3, 1>>(),
            make<Exact<TensorLanes<32, 32>, 2, 2, 16, 2, 1, 3>>(),
            make<Exact<TensorLanes<16, 16>, 1, 4, 16, 3, 1, 4>>()}},
          {"mma.sync",
           {make<MmaSync<2, 4, 64, 2, 1>>(), make<MmaSync<2, 2, 64, 3, 2>>(), make<MmaSync<2, 2, 32, 6, 1>>()}},
          {"wgmma", hopper_tiles()},
      },
      make<Fold<float>>(),
      make<Fold<double>>(),
      make<Pack>()};
  return table;
}

}  // namespace tilemul::internal::cuda
