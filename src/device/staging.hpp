// Moves blocks between host matrices and a device's workspace, in pieces that pass through a ring of pinned slots. The
// host's threads copy one piece while the link carries the others.
#pragma once

#include <array>

#include "core/matrix.hpp"
#include "device/device.hpp"

namespace tilemul::internal::device {

/// Where a matrix lies in a device's workspace.
struct Placement {
  Type type{};
  bool by_rows = false;
  Index pitch = 0, offset = 0;  // in bytes

  Placement from(Index i, Index j) const {
    return {type, by_rows, pitch, offset + (by_rows ? i : j) * pitch + (by_rows ? j : i) * size_of(type)};
  }
  Placement transposed() const { return {type, !by_rows, pitch, offset}; }
};

/// Of a matrix with a structure, only the stored triangle is read or written on the host.
class Staging {
 public:
  static constexpr Index slots = 4;

  /// The workspace has pinned memory for the slots. After an error, nothing more is moved.
  Staging(Device& device, Index slot_bytes, int threads, Error& error)
      : device_(device), space_(device.workspace), slot_bytes_(slot_bytes), threads_(threads), error_(error) {}

  /// Queues it on the stream `in`. The host's matrix may change as soon as this returns.
  bool upload(const Matrix& from, const Placement& to);

  /// Waits for it on the stream `out`. A piece arrives whole, or else is left as it was and passed to `missing`.
  template <class Missing>
  void download(const Placement& from, const Matrix& to, const Missing& missing) {
    Index arrived = turn_;
    const auto receive = [&] {
      const Slot& slot = ring_[arrived++ % slots];
      if (!unpack(slot, to)) missing(slot.rows, slot.columns);
    };
    for_each_piece(to, from, [&](Range rows, Range columns) {
      if (turn_ - arrived == slots) receive();
      transfer(take(rows, columns, from), from, false);
    });
    while (arrived < turn_) receive();
  }

 private:
  struct Slot {
    Range rows, columns;
    View view;
    Event moved;
  };

  struct Shape {
    Index rows, columns;
  };

  template <class Visit>
  void for_each_piece(const Matrix& matrix, const Placement& place, const Visit& visit) const {
    const Shape shape = piece_shape(matrix, place);
    for (const Range columns : split(matrix.columns, shape.columns))
      for (const Range rows : split(matrix.view.stored_rows({0, matrix.rows}, columns), shape.rows))
        visit(rows, columns);
  }

  Shape piece_shape(const Matrix& matrix, const Placement& place) const;
  Slot& take(Range rows, Range columns, const Placement& place);
  bool transfer(Slot& slot, const Placement& place, bool up);
  bool unpack(const Slot& slot, const Matrix& to);

  Device& device_;
  Device::Workspace& space_;
  const Index slot_bytes_;
  const int threads_;
  Error& error_;
  std::array<Slot, slots> ring_;
  Index turn_ = 0;
};

}  // namespace tilemul::internal::device
