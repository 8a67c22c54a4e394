// Numbers as people and programs spell them.
#pragma once

#include <complex>
#include <optional>
#include <string_view>

namespace tilemul::files {

struct Number {
  std::complex<double> value;
  bool is_complex = false;
  bool in_range = true;
};

/// `decimal` is '.' or ','. The other of the two may group thousands, as may a space or an apostrophe.
std::optional<Number> parse_number(std::string_view text, char decimal);

/// With either decimal mark.
inline bool is_number(std::string_view text) { return parse_number(text, '.') || parse_number(text, ','); }

/// Whether text that is no number may have been meant as one: it starts as one does, or stands for a missing value.
bool resembles_number(std::string_view text);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Without the spaces, tabs and no-break spaces at both ends.
std::string_view trim(std::string_view text);

}  // namespace tilemul::files
