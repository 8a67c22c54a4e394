// Quantities as people read them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace tilemul::cli {

inline std::string duration_text(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.1f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.1f} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

inline std::string bytes_text(std::int64_t bytes) {
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.4g} KiB", kibibytes) : fmt::format("{:.4g} MiB", kibibytes / 1024);
}

template <class Count>
std::string count_text(Count count, const char* noun, const char* plural = "s") {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

}  // namespace tilemul::cli
