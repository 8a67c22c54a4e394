#include "files/number.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <string>

namespace tilemul::files {
namespace {

constexpr std::string_view no_break_space = "\u00a0";
constexpr std::string_view minus_sign = "\u2212";

/// Removes the first of `tokens` that `text` starts with, if any.
bool take(std::string_view& text, std::initializer_list<std::string_view> tokens) {
  for (const std::string_view token : tokens)
    if (text.starts_with(token)) {
      text.remove_prefix(token.size());
      return true;
    }
  return false;
}

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_digit) - text.begin());
}

/// As C spells a number.
std::optional<Number> parse_plain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  return Number{.value = value, .in_range = error == std::errc{}};
}

/// Moves the digits before the decimal mark from `text` to `plain`. Groups must be whole: 12,345,678.
void take_integer(std::string_view& text, char decimal, std::string& plain) {
  const std::size_t first = leading_digits(text);
  const bool may_group = first >= 1 && first <= 3 && text[0] != '0';
  plain += text.substr(0, first);
  text.remove_prefix(first);
  for (std::string_view rest = text; may_group; text = rest) {
    // The last three are a narrow no-break space, a typographic apostrophe and Latin-1's no-break space.
    if (!take(rest, {decimal == '.' ? "," : ".", " ", "'", no_break_space, "\u202f", "\u2019", "\xa0"})) return;
    if (leading_digits(rest) != 3) return;
    plain += rest.substr(0, 3);
    rest.remove_prefix(3);
  }
}

std::optional<Number> parse_real(std::string_view text, char decimal) {
  const bool negative = take(text, {"-", minus_sign});
  if (!negative) take(text, {"+"});
  if (text.starts_with('-') || text.ends_with(',')) return std::nullopt;
  std::string plain = negative ? "-" : "";
  take_integer(text, decimal, plain);
  if (take(text, {{&decimal, 1}})) plain += '.';
  if (text.find_first_of(".,") != text.npos) return std::nullopt;
  for (const char c : text) plain += c == 'D' || c == 'd' ? 'e' : c;  // Fortran's exponent
  return parse_plain(plain);
}

/// 1+2j, (1+2j), 1 - 2i or 2i.
std::optional<Number> parse_complex(std::string_view text, char decimal) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j') && !text.ends_with('i')) return std::nullopt;
  text.remove_suffix(1);
  std::size_t sign = text.find_last_of("+-");
  if (sign != text.npos && sign > 0 && (text[sign - 1] == 'e' || text[sign - 1] == 'E'))
    sign = text.find_last_of("+-", sign - 1);
  const bool has_real = sign != text.npos && sign > 0;
  const auto real = has_real ? parse_real(trim(text.substr(0, sign)), decimal) : Number{};
  const auto imaginary = parse_real(has_real ? text[sign] + std::string(trim(text.substr(sign + 1))) : text, decimal);
  if (!real || !imaginary) return std::nullopt;
  return Number{{real->value.real(), imaginary->value.real()}, true, real->in_range && imaginary->in_range};
}

}  // namespace

std::optional<Number> parse_number(std::string_view text, char decimal) {
  if (decimal == '.')
    if (const auto plain = parse_plain(text)) return plain;
  if (const auto real = parse_real(text, decimal)) return real;
  return parse_complex(text, decimal);
}

bool resembles_number(std::string_view text) {
  constexpr std::array<std::string_view, 8> missing = {"na", "n/a", "<na>", "null", "none", "missing", "-", "?"};
  const auto same = [](char lower, char c) { return lower == std::tolower(static_cast<unsigned char>(c)); };
  for (const std::string_view word : missing)
    if (std::equal(word.begin(), word.end(), text.begin(), text.end(), same)) return true;
  if (text.starts_with('#')) return true;  // a spreadsheet's error value
  while (take(text, {"-", minus_sign, "+", ".", ",", "(", "[", "<", ">", "'", "\"", "=", "$", "\u20ac", "\u00a3"})) {
  }
  return leading_digits(text) > 0 || (text >= "\uff10" && text < "\uff1a");  // the full-width digits
}

std::string_view trim(std::string_view text) {
  while (take(text, {" ", "\t", no_break_space})) {
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(no_break_space))
    text.remove_suffix(text.ends_with(no_break_space) ? no_break_space.size() : 1);
  return text;
}

}  // namespace tilemul::files
