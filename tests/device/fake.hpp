// What tests can change about the devices of the fake plug-in:
//
//   fake:0, fake:1  have every type of a byte or more
//   fake:2          has only float32, and claims to be the host's CPU
//   fake:3          has only float64, and flushes subnormal results
#pragma once

#include <cstdint>
#include <functional>

#include "plugin/plugin.h"

namespace tilemul::test {

inline constexpr int fake_devices = 4;

struct FakeControls {
  /// The device breaks at this call or queued operation, counted down from now. What it was writing is then garbage.
  std::int64_t lifetime = INT64_MAX;
  std::int64_t free_bytes = INT64_MAX;  ///< the largest allocation that succeeds
  bool has_peers = true;
  /// Runs after each product, whose memory is the host's.
  std::function<void(const tilemul_plugin_product&)> after_product;

  std::int64_t allocated = 0, most_allocated = 0;
  std::int64_t overlaps = 0;         ///< copies that were queued while a product was, on another stream
  std::int64_t early_downloads = 0;  ///< that ran while a product had yet to
};

/// The plug-in's second export.
extern "C" [[gnu::visibility("default")]] FakeControls* fake_controls(int device);

}  // namespace tilemul::test
