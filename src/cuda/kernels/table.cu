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
  Kernel made = {ptx::entry(kernel<Body>), Body::threads, Body::shared_bytes, Body::blocks, Body::rows, Body::columns};
  if constexpr (requires { Body::pooled_registers; }) made.pooled_registers = Body::pooled_registers;
  return made;
}

}  // namespace

// Every GPU since Ampere gives a block 99 KiB of shared memory, and Hopper 227. The large tiles are the largest that
// fit.
const Kernels& kernels() {
  static const Kernel skinny_float64 = make<Exact<Lanes<double, 4, 4>, 1, 4, 16>>();
  static const Kernels table = {
      {
          {"float32", make<Exact<Lanes<float, 8, 8>, 4, 2, 16>>(), make<Exact<Lanes<float, 4, 4>, 1, 4, 32>>()},
          {"float64", make<Exact<Lanes<double, 8, 4>, 4, 2, 8>>(), skinny_float64},
          {"float64 tensor-core", make<Exact<TensorLanes, 4, 2, 8>>(), skinny_float64},
          {"mma.sync", make<MmaSync<2, 4, 64, 2>>(), make<MmaSync<2, 2, 32, 6>>()},
          {"wgmma", make<Wgmma<2, 256, 4>>(), make<Wgmma<1, 64, 12>>()},
      },
      make<Fold<float>>(),
      make<Fold<double>>(),
      make<Pack>()};
  return table;
}

}  // namespace tilemul::internal::cuda
