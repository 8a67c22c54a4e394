// The memory that `tilemul run --report` shares with every process of the program. Counts land in it as they happen,
// so they survive fork, exec, _exit and signals.
#pragma once

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdint>
#include <cstdio>

namespace tilemul::internal {

/// The strings end with a zero.
struct CallShape {
  std::array<char, 40> routine{};
  std::array<char, 7> flags{};
  bool row_major = false;
  std::array<std::int64_t, 3> sizes{};  // m, n and k of a product; -1 where the routine has none
  std::int64_t batch = 1;

  auto operator<=>(const CallShape&) const = default;

  std::array<char, 192> text() const {
    std::array<char, 192> line{};
    int length = 0;
    const auto add = [&](const char* format, auto value) {
      length += std::snprintf(&line[length], line.size() - length, format, value);
    };
    add("%.39s", routine.data());
    if (flags[0] != '\0') add(" %.6s", flags.data());
    for (std::size_t i = 0; i < sizes.size() && sizes[i] >= 0; ++i) add(i == 0 ? " %" PRId64 : " x %" PRId64, sizes[i]);
    if (row_major) add("%s", ", by rows");
    if (batch != 1) add(", batch of %" PRId64, batch);
    return line;
  }
};

struct CallTable {
  /// Threads count in rows of their own, so that they share no cache line. The report adds up those of one shape.
  struct alignas(64) Row {
    std::atomic<std::uint64_t> hash;  // 0 while the row is free
    std::atomic<std::uint64_t> calls, nanoseconds, flops;
    std::atomic<std::uint64_t> covered;  // of a shape: the calls that the time and the flops stand for
    CallShape shape;
  };

  /// A BLAS or LAPACK that a process has found itself not to reach.
  struct Library {
    std::atomic<std::uint64_t> key;  // 0 while the row is free
    std::atomic<bool> unreached;
    std::array<char, 512> path, caller;  // the caller is bound to it, and is empty if nothing calls it by name
    std::array<char, 48> routine;        // the first such of the caller's
  };

  /// The products that a GPU or another device was given.
  struct Device {
    std::atomic<std::uint64_t> key;  // 0 while the row is free
    std::atomic<std::uint64_t> flops;
    std::array<char, 32> name;
    std::array<char, 128> model;
  };

  static constexpr std::uint64_t stripes = 16;  // further threads share their rows
  /// Of calls that take less on average, only a sample is timed. No call that is not counts as longer than twice this.
  static constexpr std::uint64_t short_nanoseconds = 1000;

  static constexpr const char* variable = "TILEMUL_CALL_TABLE";
  static constexpr std::uint64_t signature_value = 0x356c'756d'656c'6974;  // "tilemul5"

  std::uint64_t signature;
  std::atomic<std::uint64_t> programs;  // that loaded the library
  std::atomic<std::uint64_t> threads;   // that have called it
  std::atomic<bool> overflowed;         // a shape has lost its row to another
  std::array<Row, 1 << 16>
      routines;  // room for every name and stripe, so that totals stay exact when `shapes` fills up
  std::array<Row, 1 << 16> shapes;
  std::array<Library, 1024> libraries;
  std::atomic<bool> libraries_overflowed;
  std::array<Device, 64> devices;
};

/// In the library: the table that this process fills, or null.
CallTable* call_table();

}  // namespace tilemul::internal
