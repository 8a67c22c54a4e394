// Quantities as people read them.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>

namespace tilemul::cli {

inline std::string quantity_text(const char* format, double value) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), format, value);
  return text.data();
}

inline std::string duration_text(double seconds) {
  if (seconds < 1e-6) return quantity_text("%.1f ns", seconds * 1e9);
  if (seconds < 1e-3) return quantity_text("%.1f us", seconds * 1e6);
  if (seconds < 1) return quantity_text("%.1f ms", seconds * 1e3);
  return quantity_text("%.2f s", seconds);
}

inline std::string bytes_text(std::int64_t bytes) {
  const double kibibytes = static_cast<double>(bytes) / 1024;
  if (bytes >= std::int64_t{8} << 30) return quantity_text("%.4g GiB", kibibytes / 1024 / 1024);
  return kibibytes < 1024 ? quantity_text("%.4g KiB", kibibytes) : quantity_text("%.4g MiB", kibibytes / 1024);
}

template <class Count>
std::string count_text(Count count, const char* noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace tilemul::cli
