// Streams a product through one device, in tiles that fit its budget.
//
// A step multiplies one block of A by one of B into a tile of C. While it runs, the host packs the next step's blocks
// into pinned memory, a second stream uploads them, and a third downloads the last tile. A tile is computed in the
// workspace and reaches C only once it is complete, so whatever fails can be done again elsewhere. If C is a
// triangle, tiles outside it are skipped, and those on its diagonal are computed whole.
#pragma once

#include <array>

#include "device/buffer.hpp"
#include "device/product.hpp"

namespace tilemul::internal::device {

class Pipeline {
 public:
  /// Holds the device for as long as it lives. `shared` says that the product comes in several boxes.
  Pipeline(Device& device, const Product& product, bool shared, Error& error);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// After a failure, `unfinished` holds all of the box that is still as it was.
  bool run(const Box& box, std::array<Box, 3>& unfinished);

  /// Whether any tile has reached C.
  bool committed() const { return committed_; }

 private:
  static constexpr int most_slots = 128;

  struct Shape {
    Index items, rows, columns;
  };

  /// An operand's way to the device: through a buffer's mirror, or else through slots in the workspace.
  struct Port {
    const Operand* matrix = nullptr;  // null if the product does not use it
    void* mirror = nullptr;
    bool by_rows = false;
    Index slot_bytes = 0, slots = 0, offset = 0, pinned_offset = 0;
    std::array<Box, most_slots> contents{};
    Index oldest = 0, latest = -1;  // the slots that were filled first, and used last
  };

  /// A block as it lies in a slot.
  struct Packed {
    Operand matrix;
    Shape stored;
    Index bytes;
  };

  static Packed packed(const Port& port, Shape shape);
  bool reserve(bool shared);
  Index lay_out(Index room, bool shared);
  bool shrink();

  Byte* staging(const Port& port, Index turn) const;
  bool upload(const Port& port, const Box& box, Index turn, Index offset);
  bool supply(Port& port, Box box, tilemul_plugin_matrix& where);
  bool copy_tile(const Stream& stream, const Box& tile, Index turn, bool to_mirror);
  bool issue(const Box& tile, Index turn);
  bool commit(const Box& tile, Index turn);

  Device& device_;
  const std::lock_guard<std::mutex> lock_;
  Device::Workspace& space_;
  const Product& product_;
  Error& error_;
  const bool cuts_depth_ = product_.is_plain() && product_.is_portable();
  Port a_, b_, c_, bias_, residual_;
  Shape tile_{};
  Index depth_ = 0, pinned_bytes_ = 0;
  Index steps_ = 0;
  Event stepped_[2], tile_done_[2];  // by turns
  bool committed_ = false;
};

}  // namespace tilemul::internal::device
