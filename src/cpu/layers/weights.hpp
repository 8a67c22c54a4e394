// Weights in the slivers that every narrow kernel reads; see kernels/narrow.hpp.
#pragma once

#include <cstdlib>
#include <memory>

#include "cpu/layers/layer.hpp"
#include "kernels/narrow.hpp"

namespace tilemul::internal {

/// Slivers hold integers of 8 and 4 bits without a sign.
constexpr Type stored_type(Type type) {
  return type == Type::int8 ? Type::uint8 : type == Type::int4 ? Type::uint4 : type;
}

/// What moves all values of a type into the range of another that is at least as wide.
constexpr std::int32_t offset_into(Type type, Type stored) {
  return std::max(traits(stored).lowest - traits(type).lowest, 0) -
         std::max(traits(type).highest - traits(stored).highest, 0);
}

/// Weights as the user gives them: `items` x `outputs` rows. Integers come with zero points, and may have scales.
struct Unpacked {
  ElementView w, scales, zeros;
};

/// A weight that cannot be stored.
struct BadValue {
  const char* name = nullptr;  // of its matrix; null if there is none
  Index row = 0, column = 0;
  double value = 0;
};

struct Weights {
  Type type{};
  Index items = 1, outputs = 0, depth = 0;  // outputs of each item
  Index group_size = 0;                     // 0 if a row is one group
  Index filter_rows = 1, filter_columns = 1;
  bool depthwise = false;  // an item is a sliver of filters that each see one channel
  bool scaled = false;     // the user's integers stand for themselves otherwise

  const Byte* slivers = nullptr;
  Index sliver_bytes = 0;
  Lines scales{}, zeros{};
  const Byte* totals = nullptr;  // with one group: see Offsets
  bool exact_offsets = true;     // every scale times its stored zero is a float32
  bool seven_bits = false;       // integers were given, and all suit such a WordKernel
  Index bytes = 0;
  std::unique_ptr<void, void (*)(void*)> memory{nullptr, std::free};

  Index filter_groups() const { return depthwise ? items * outputs : items; }
  /// Of a row of X.
  Index inputs() const { return depthwise ? depth * outputs : depth; }
  Index groups() const { return group_size == 0 ? 1 : ceil_div(depth, group_size); }
  Index sliver_of(Index item, Index output) const {
    return item * ceil_div(outputs, sliver_outputs) + output / sliver_outputs;
  }
  Index sliver_count() const { return depth == 0 ? 0 : sliver_of(items, 0); }

  /// Points a piece at its slivers, from a value of k that starts a run.
  void locate(Index item, Index output, Index p, Piece& piece) const;

  /// After the fields of the first paragraph have been set. False if there is no memory.
  bool allocate(const Unpacked& given);
  BadValue pack(const Unpacked& given, int threads);

  /// The values of some rows, which count through all items.
  void unpack(Range rows, const ElementView& to) const;
  /// Of integer weights, into int32, floats and int32: what `pack` makes the same weights from.
  void unpack_integers(const Unpacked& to) const;
};

}  // namespace tilemul::internal
