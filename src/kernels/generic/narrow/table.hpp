// All of an instruction set's narrow kernels, from its tag.
#pragma once

#include "kernels/generic/narrow/convert.hpp"
#include "kernels/generic/narrow/dot_tile.hpp"
#include "kernels/generic/narrow/epilogue.hpp"
#include "kernels/generic/narrow/float_tile.hpp"
#include "kernels/generic/narrow/rows.hpp"
#include "kernels/generic/narrow/terms.hpp"
#include "kernels/generic/narrow/unpacked_tile.hpp"

namespace tilemul::internal {

template <class L, Type... type>
constexpr void add_float_tiles(NarrowKernels& kernels) {
  ((kernels.multiply[static_cast<int>(type)] = sweep<L, FloatTiles<L, type>>), ...);
  ((kernels.decode[static_cast<int>(type)] = FloatTiles<L, type>::decode), ...);
}

template <class L, Type... type>
constexpr void add_unpacked_tiles(NarrowKernels& kernels) {
  ((kernels.multiply_unpacked[static_cast<int>(type)] = UnpackedTiles<L, type>::multiply), ...);
}

template <class L, Type... type>
constexpr void add_widening(NarrowKernels& kernels) {
  ((kernels.widen[static_cast<int>(type)] = Convert<L>::template widen<type>), ...);
}

template <class Isa>
constexpr NarrowKernels make_narrow_kernels() {
  using L = Lanes<Isa>;
  using enum Type;
  NarrowKernels kernels{};
  kernels.isa = Isa::name;
  kernels.streamed_slivers = tile_slivers<L, FloatTiles<L, uint8>>(1);
  add_float_tiles<L, float32, float16, bfloat16, uint8, uint4>(kernels);
  add_unpacked_tiles<L, float32, float16, bfloat16>(kernels);
  add_widening<L, float32, float16, bfloat16, int16, int8, uint8>(kernels);
  for (const Type type : {float32, int32})
    kernels.widen[static_cast<int>(type)] = kernels.round[static_cast<int>(type)] = Convert<L>::template widen<float32>;
  kernels.round[static_cast<int>(float16)] = Convert<L>::template round<float16>;
  kernels.round[static_cast<int>(bfloat16)] = Convert<L>::template round<bfloat16>;
  kernels.multiply_lanes = multiply_lanes<L>;
  kernels.add_float_terms = add_terms<L, float32>;
  kernels.add_integer_terms = add_terms<L, int32>;
  kernels.adopt_lines = Convert<L>::adopt_lines;
  kernels.encode_lines = Convert<L>::encode_lines;
  kernels.encode_row = Convert<L>::encode_row;
  kernels.largest = Convert<L>::largest;
  kernels.quantise = Convert<L>::quantise;
  kernels.settle = Epilogue<L>::settle;
  kernels.rescale = Epilogue<L>::rescale;
  kernels.finish = Epilogue<L>::finish;
  kernels.scale = Epilogue<L>::scale;
  kernels.combine = Epilogue<L>::combine;
  kernels.rows = RowSteps<L>::kernels();
  return kernels;
}

}  // namespace tilemul::internal
