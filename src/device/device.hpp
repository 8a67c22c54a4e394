// One device of a plug-in: its memory, its streams and what is known of it.
#pragma once

#include <atomic>
#include <mutex>

#include "core/type.hpp"
#include "core/view.hpp"
#include "device/error.hpp"
#include "plugin/plugin.h"

namespace tilemul::internal::device {

/// The host is place 0, and each device has a later one. A set of places is a mask of 32 bits.
inline constexpr int most_places = 32;

using Region = tilemul_plugin_region;
inline Region on_host(const void* address, Index pitch = 0) {
  return {TILEMUL_PLUGIN_HOST, as_bytes(address), 0, pitch};
}

/// In a set of types, as the C API has them.
constexpr std::uint32_t bit_of(Type type) { return 2U << static_cast<int>(type); }

struct Device;

/// A plug-in's stream. It holds no state of its own, and must be closed by hand.
struct Stream {
  Device* device = nullptr;
  void* handle = nullptr;

  bool open(Device& owner, Error& error, bool wrap = false, void* native = nullptr);
  void close();

  bool copy(Region to, Region from, Index bytes, Index lines, Error& error) const;
  bool gemm(const tilemul_plugin_product& product, Error& error) const;
  bool finish(Error& error) const;
};

/// A point in a stream's work. Before it is recorded, it counts as complete.
class Event {
 public:
  Event() = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { reset(); }

  bool record(const Stream& stream, Error& error);
  bool hold_back(const Stream& stream, Error& error) const;
  bool synchronize(Error& error) const;

 private:
  void reset();

  Device* device_ = nullptr;
  void* handle_ = nullptr;
};

/// While one lives, this thread's work is the runtime's own, and is left out of the counters.
struct Trial {
  Trial() { ++depth; }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { --depth; }

  static inline constinit thread_local int depth = 0;
};

struct Tally {
  std::atomic<Index> value = 0;

  void add(Index amount) { value += Trial::depth == 0 ? amount : 0; }
};

/// Devices are never destroyed, so that any thread may multiply until the process ends.
struct Device {
  /// Where tiles pass through. It is kept between products, since pinning memory takes milliseconds.
  struct Workspace {
    void* memory = nullptr;
    void* pinned = nullptr;
    Index bytes = 0, pinned_bytes = 0;
    Stream in, run, out;
  };

  const tilemul_plugin* plugin = nullptr;
  int index = 0;  // among the plug-in's
  int place = 0;
  char name[32] = "";
  tilemul_plugin_device description{};

  std::atomic<Index> budget = 0, held = 0;
  Tally uploaded, downloaded, from_peers, tiles, failures;
  std::atomic<std::uint32_t> admitted = 0, rejected = 0;  // types
  std::atomic<std::uint32_t> launched = 0;                // types whose kernels have been built
  std::atomic<bool> broken = false;                       // it has failed before

  std::mutex busy;  // held for a whole product or elimination; guards the workspace
  Workspace workspace;

  Region at(void* memory, Index offset = 0, Index pitch = 0) const { return {index, memory, offset, pitch}; }
  bool has(Type type) const { return (description.types & bit_of(type)) != 0; }

  /// Whether a product may have the driver load code. One that runs on the CPU makes a library of each variant.
  bool may_load(Type type) const { return description.is_host_cpu != 0 || (launched & bit_of(type)) == 0; }

  /// Takes the plug-in's message.
  bool check(tilemul_plugin_status status, Error& error);

  /// Takes the arguments of the plug-in's function.
  bool tune(Type type, double seconds, void (*report)(void*, const char*), void* context, Error& error);

  /// These count what is `held`.
  bool allocate(Index bytes, void*& memory, Error& error);
  void release(void*& memory, Index bytes);

  /// These need `busy`. A turn that ends without an error must have left no work on the streams.
  Index room() const { return std::min(budget - (held - workspace.bytes), description.largest_allocation); }
  bool reserve_workspace(Index bytes, Index pinned_bytes, Error& error);
  void release_workspace();
  void end_turn(Error& error);

  /// Waits for the copy, but not for a product.
  bool copy_now(Region to, Region from, Index bytes, Index lines, Error& error);

 private:
  std::mutex copying_;
  Stream copies_;
};

}  // namespace tilemul::internal::device
