#include "bench/shape.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <deque>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace tilemul::cli {
namespace {

// Which of the sizes a routine ties together.
enum class Form { free, batch, vector, square_result, sided };

struct Routine {
  std::string_view name;
  std::string_view types;
  std::array<std::string_view, 4> flags;  // the choices for each; the first is the default
  Form form;
  double share;  // of the arithmetic of a full m x n x k product
};

constexpr std::array<Routine, 14> routines{{
    {"gemm", "sdcz", {"NTC", "NTC"}, Form::free, 1},
    {"gemm_batch", "sdcz", {"NTC", "NTC"}, Form::batch, 1},
    {"gemm_batch_strided", "sdcz", {"NTC", "NTC"}, Form::batch, 1},
    {"gemv", "sdcz", {"NTC"}, Form::vector, 1},
    {"gemmt", "sdcz", {"LU", "NTC", "NTC"}, Form::square_result, 0.5},
    {"gemmtr", "sdcz", {"LU", "NTC", "NTC"}, Form::square_result, 0.5},
    {"symm", "sdcz", {"LR", "LU"}, Form::sided, 1},
    {"hemm", "cz", {"LR", "LU"}, Form::sided, 1},
    {"syrk", "sdcz", {"LU", "NT"}, Form::square_result, 0.5},
    {"herk", "cz", {"LU", "NC"}, Form::square_result, 0.5},
    {"syr2k", "sdcz", {"LU", "NT"}, Form::square_result, 1},
    {"her2k", "cz", {"LU", "NC"}, Form::square_result, 1},
    {"trmm", "sdcz", {"LR", "LU", "NTC", "NU"}, Form::sided, 0.5},
    {"trsm", "sdcz", {"LR", "LU", "NTC", "NU"}, Form::sided, 0.5},
}};

const Routine* find_routine(std::string_view name) {
  for (const Routine& routine : routines)
    if (name.substr(1) == routine.name && routine.types.find(name[0]) != std::string_view::npos) return &routine;
  return nullptr;
}

void insist(bool holds, const std::string& rule) {
  if (!holds) throw std::invalid_argument(rule);
}

std::int64_t parse_size(std::string_view word) {
  std::int32_t size = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), size);
  insist(error == std::errc() && end == word.end() && size > 0 && size <= 1 << 30,
         "'" + std::string(word) + "' is not a size from 1 to 2^30");
  return size;
}

std::string complete_flags(const Routine& routine, std::string flags) {
  const std::size_t count = routine.flags.size() - std::ranges::count(routine.flags, "");
  insist(flags.size() <= count, std::string(routine.name) + " takes at most " + std::to_string(count) + " flags");
  for (std::size_t i = 0; i < count; ++i) {
    const std::string choices(routine.flags[i]);
    if (i == flags.size()) flags += choices[0];
    flags[i] = static_cast<char>(std::toupper(static_cast<unsigned char>(flags[i])));
    insist(choices.find(flags[i]) != std::string::npos, "flag " + std::to_string(i + 1) + " must be one of " + choices);
  }
  return flags;
}

void check_form(const Shape& shape, Form form) {
  insist(form == Form::batch || shape.batch == 1, "only gemm_batch and gemm_batch_strided take a batch");
  insist(form != Form::vector || shape.n == 1, "gemv needs n = 1");
  insist(form != Form::square_result || shape.m == shape.n, shape.routine + " needs m = n");
  insist(form != Form::sided || shape.k == (shape.flags[0] == 'L' ? shape.m : shape.n),
         shape.routine + " needs k = m on the left side, and k = n on the right");
}

}  // namespace

Shape Shape::parse(const std::string& text) {
  std::istringstream stream(text);
  std::deque<std::string> words{std::istream_iterator<std::string>(stream), {}};
  const auto take = [&words] {
    std::string word = words.front();
    words.pop_front();
    return word;
  };

  Shape shape;
  if (words.size() > 1 && find_routine(words[1]) != nullptr) shape.group = take();
  const Routine* routine = words.empty() ? nullptr : find_routine(words[0]);
  insist(routine != nullptr, "expected a routine and sizes, as in 'dgemm 500' or 'sgemm TN 4096 4 4096'");
  shape.type = take()[0];
  shape.routine = routine->name;

  if (!words.empty() && words[0].find_first_of("0123456789") == std::string::npos) shape.flags = take();
  shape.update = shape.flags.ends_with('+');
  if (shape.update) shape.flags.pop_back();
  shape.flags = complete_flags(*routine, shape.flags);

  std::vector<std::int64_t> sizes;
  for (const std::string_view word : words) {
    if (word.starts_with("ld=")) {
      shape.ld = parse_size(word.substr(3));
    } else if (word.starts_with("batch=")) {
      shape.batch = parse_size(word.substr(6));
    } else {
      sizes.push_back(parse_size(word));
    }
  }
  if (sizes.size() == 1) sizes = {sizes[0], routine->form == Form::vector ? 1 : sizes[0], sizes[0]};
  insist(sizes.size() == 3, "expected one size, or the three sizes m n k");
  shape.m = sizes[0];
  shape.n = sizes[1];
  shape.k = sizes[2];
  check_form(shape, routine->form);
  return shape;
}

std::string Shape::text() const {
  std::ostringstream text;
  text << type << routine << ' ' << flags << (update ? "+ " : " ") << m << ' ' << n << ' ' << k;
  if (ld != 0) text << " ld=" << ld;
  if (batch != 1) text << " batch=" << batch;
  return text.str();
}

double Shape::flops() const {
  const double per_term = type == 'c' || type == 'z' ? 8 : 2;
  return find_routine(type + routine)->share * per_term * static_cast<double>(m * n) * static_cast<double>(k * batch);
}

double Shape::bytes() const {
  const Routine& kind = *find_routine(type + routine);
  const double left = 1.0 * m * k, right = 1.0 * k * n, result = 1.0 * m * n, passes = update ? 2 : 1;
  double elements = left + right + passes * result;
  if (kind.form == Form::square_result) elements = left + (routine.ends_with("rk") ? 0 : right) + passes * result / 2;
  if (kind.form == Form::sided) elements = 0.5 * k * k + result + (routine.starts_with("tr") ? 1 : passes) * result;
  return elements * batch * (type == 's' ? 4 : type == 'z' ? 16 : 8);
}

}  // namespace tilemul::cli
