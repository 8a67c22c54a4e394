#include "device/staging.hpp"

#include <cmath>

#include "device/copy.hpp"
#include "kernels/common.hpp"

namespace tilemul::internal::device {
namespace {

/// An odd count of cache lines, so that a transposing copy crowds no set of the cache.
Index staged_pitch(Index length, Type type) { return round_up(length * size_of(type), cache_line) | cache_line; }

}  // namespace

/// As square as the matrix allows, which keeps the lines long on both sides of a transposing copy.
Staging::Shape Staging::piece_shape(const Matrix& matrix, const Placement& place) const {
  if (matrix.empty()) return {1, 1};
  const Matrix upright = place.by_rows ? matrix.transposed() : matrix;
  const Index element = size_of(matrix.type), elements = slot_bytes_ / element;
  const auto side = static_cast<Index>(std::sqrt(elements));
  const Index length = even_piece(upright.rows, std::max(side, elements / upright.columns - 2 * cache_line / element));
  const Index lines = even_piece(upright.columns, slot_bytes_ / staged_pitch(length, matrix.type));
  return place.by_rows ? Shape{lines, length} : Shape{length, lines};
}

/// The next slot, once its last piece has passed.
Staging::Slot& Staging::take(Range rows, Range columns, const Placement& place) {
  const Index index = turn_++ % slots;
  Slot& slot = ring_[index];
  if (error_.ok()) slot.moved.synchronize(error_);
  const View lines{static_cast<Byte*>(space_.pinned) + index * slot_bytes_, size_of(place.type),
                   staged_pitch((place.by_rows ? columns : rows).size(), place.type)};
  slot.rows = rows;
  slot.columns = columns;
  slot.view = place.by_rows ? lines.transposed() : lines;
  return slot;
}

bool Staging::transfer(Slot& slot, const Placement& place, bool up) {
  const Index length = (place.by_rows ? slot.columns : slot.rows).size();
  const Index lines = (place.by_rows ? slot.rows : slot.columns).size();
  const Region here = on_host(slot.view.data, staged_pitch(length, place.type));
  const Region there = device_.at(space_.memory, place.from(slot.rows.begin, slot.columns.begin).offset, place.pitch);
  const Stream& stream = up ? space_.in : space_.out;
  return error_.ok() &&
         stream.copy(up ? there : here, up ? here : there, length * size_of(place.type), lines, error_) &&
         slot.moved.record(stream, error_);
}

bool Staging::upload(const Matrix& from, const Placement& to) {
  for_each_piece(from, to, [&](Range rows, Range columns) {
    Slot& slot = take(rows, columns, to);
    if (!error_.ok()) return;
    copy_block(size_of(from.type), from.block(rows, columns).view, slot.view, rows.size(), columns.size(), threads_);
    transfer(slot, to, true);
  });
  return error_.ok();
}

bool Staging::unpack(const Slot& slot, const Matrix& to) {
  if (!error_.ok() || !slot.moved.synchronize(error_)) return false;
  copy_result(slot.view, to.block(slot.rows, slot.columns), threads_);
  return true;
}

}  // namespace tilemul::internal::device
