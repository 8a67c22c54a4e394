// A matrix with a home in host memory, a mirror on each device that has room, and a record of where each tile is valid.
#pragma once

#include <sys/types.h>

#include <memory>

#include "device/registry.hpp"

namespace tilemul::internal::device {

/// Work is cut at multiples of this, so that each tile of a buffer has one writer.
inline constexpr Index tile_edge = 64;

/// Blocks are given as views of the home. A device of null is the host. Any thread may call any method.
class Buffer {
 public:
  /// Null if there is no memory.
  static std::unique_ptr<Buffer> make(Type type, Index rows, Index columns);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const Type type;
  const Index element, rows, columns, pitch;

  View home() const { return {home_, pitch, element}; }
  bool inherited() const;  // through fork

  /// The mirror, which is made if the budget allows; or null. It needs the device's `busy`.
  void* settle(Device& device);

  /// Makes a block valid on the host, or in a mirror.
  bool fetch(Device* device, const View& block, Index block_rows, Index block_columns, Error& error);

  /// Before and after a copy is overwritten: the block's tiles are no longer valid there, then valid only there.
  void forget(const Device* device, const View& block, Index block_rows, Index block_columns);
  void claim(const Device* device, const View& block, Index block_rows, Index block_columns);

  /// Between a host matrix and a block that is not empty.
  bool read(const View& to, Range block_rows, Range block_columns, Error& error);
  bool write(const View& from, Range block_rows, Range block_columns, Error& error);

  /// About as many bytes as fetching everything would move.
  Index missing(const Device* device);

 private:
  using Holders = std::uint32_t;  // a bit for each place
  struct Tiles {
    Range rows, columns;
  };

  Buffer(Type type, Index rows, Index columns);

  Holders& holders(Index i, Index j) { return holders_[i * ceil_div(columns, tile_edge) + j]; }
  Tiles tiles_of(const View& block, Index block_rows, Index block_columns) const;
  void mark(Tiles tiles, Holders kept, Holders added);
  Tiles alike(Index i, Index j, Tiles within);
  bool bring(Device* device, Tiles tiles, Error& error);
  bool copy(Device* to, Device* from, Tiles tiles, Error& error);

  pid_t process_;
  Byte* home_ = nullptr;
  std::mutex mutex_;
  std::unique_ptr<Holders[]> holders_;
  void* mirrors_[most_places]{};
};

}  // namespace tilemul::internal::device
