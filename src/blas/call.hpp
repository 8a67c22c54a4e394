// One call of a BLAS routine: its flags and matrices in either convention, and its first bad argument.
#pragma once

#include <cstdint>

#include "core/problem.hpp"

namespace tilemul::internal::blas {

/// An exported name.
struct Routine {
  const char* name;  // without the prefix or suffix of its convention: "dgemm"
  bool cblas;
};

/// A bad argument. Positions count as in Fortran; CBLAS has the layout before them, at 0.
struct Fault {
  int position;
  const char* argument;
  Index value;
  const char* choices;  // of a flag, or null
  Index least;          // of a number; an increment only must not be 0
};

/// Tells the program's own xerbla, or prints if it has none.
[[gnu::cold]] void report(const Routine& routine, const Fault& fault);

/// A flag as a Fortran letter in upper case, with the value that the caller gave.
struct Flag {
  char letter;
  int given;

  static Flag fortran(const char* text) { return {static_cast<char>(*text & ~0x20), *text}; }

  /// `letters` are those of consecutive enumerators from `first`.
  template <int size>
  static Flag cblas(int value, int first, const char (&letters)[size]) {
    return {value >= first && value < first + size - 1 ? letters[value - first] : '?', value};
  }

  // R, conjugation alone, is OpenBLAS's CblasConjNoTrans.
  bool transposes() const { return letter == 'T' || letter == 'C'; }
  bool conjugates() const { return letter == 'C' || letter == 'R'; }
};

/// Each check returns whether the argument is good, and reports it if not.
template <Type type>
struct Call {
  const Routine& routine;
  Flag layout;  // R or C

  bool row_major() const { return layout.letter == 'R'; }

  template <int size>
  [[gnu::always_inline]] bool flag(int position, const char* argument, Flag flag, const char (&choices)[size]) const {
#pragma GCC unroll 4
    for (int i = 0; i < size - 1; ++i)
      if (flag.letter == choices[i]) return true;
    report(routine, {position, argument, flag.given, choices, 0});
    return false;
  }
  [[gnu::always_inline]] bool valid_layout() const { return flag(0, "layout", layout, "RC"); }
  [[gnu::always_inline]] bool operation(int position, const char* argument, Flag op) const {
    return flag(position, argument, op, "NTCR");
  }

  [[gnu::always_inline]] bool at_least(int position, const char* argument, Index value, Index least = 0) const {
    if (value >= least) [[likely]]
      return true;
    report(routine, {position, argument, value, nullptr, least});
    return false;
  }
  [[gnu::always_inline]] bool increment(int position, const char* argument, Index value) const {
    return value != 0 || at_least(position, argument, value, 1);
  }

  /// The leading dimension of a matrix that is `rows` x `columns` after its operation.
  [[gnu::always_inline]] bool leading(int position, const char* argument, Index ld, Index rows, Index columns,
                                      Flag op = {'N', 0}) const {
    return at_least(position, argument, ld, std::max<Index>(1, op.transposes() != row_major() ? columns : rows));
  }

  [[gnu::always_inline]] View matrix(const void* data, Index ld, Flag op = {'N', 0}) const {
    constexpr Index element = size_of(type);
    const bool by_rows = op.transposes() != row_major();
    return {as_bytes(data), by_rows ? ld * element : element, by_rows ? element : ld * element,
            is_complex(type) && op.conjugates()};
  }

  /// A negative increment walks from the far end.
  [[gnu::always_inline]] static View vector(const void* data, Index size, Index increment) {
    const Index stride = increment * size_of(type);
    return {as_bytes(data) - (increment < 0 ? (size - 1) * stride : 0), stride, size_of(type)};
  }
};

}  // namespace tilemul::internal::blas
