#include "named_call.hpp"

#include <sys/mman.h>

#include <cfenv>
#include <cmath>
#include <sstream>
#include <utility>

namespace tilemul::test {
namespace {

bool is_identical(double x, double y) {
  return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
}

/// Each argument is an integer or an address. That of a real which goes by value is its address too.
struct Arguments {
  std::array<Index, 14> words{};
  unsigned by_value = 0;  ///< a bit for each such real
};

template <class Real, bool is_real>
auto pass(Index word) {
  if constexpr (is_real) {
    return *reinterpret_cast<const Real*>(word);
  } else {
    return word;
  }
}

/// A function ignores the arguments beyond its own, so only the places of the reals need a prototype each.
template <class Result, class Real, unsigned by_value, unsigned... others>
Result invoke_with(const Spelling& spelling, const std::string& name, const Arguments& arguments) {
  if (arguments.by_value == by_value) {
    return [&]<std::size_t... i>(std::index_sequence<i...>) {
      return invoke<Result>(spelling, name, pass<Real, (by_value >> i & 1) != 0>(arguments.words[i])...);
    }
    (std::make_index_sequence<std::tuple_size_v<decltype(arguments.words)>>());
  }
  if constexpr (sizeof...(others) > 0) return invoke_with<Result, Real, others...>(spelling, name, arguments);
  throw std::logic_error("no prototype for " + name);
}

constexpr unsigned at(int first, int second) { return 1U << first | 1U << second; }

template <class Real>
Complex value_of(const NamedCall& call, Arguments arguments) {
  const std::string_view program = call.signature.program;
  const Spelling& spelling = call.spelling;
  if (program == "iamax" || program == "iamin") {
    const Index index = invoke_with<Index, Real, 0>(spelling, call.name, arguments);
    return static_cast<double>(spelling.wide ? index : static_cast<std::int32_t>(index));
  }
  if (program == "dsdot") return invoke_with<double, Real, 0>(spelling, call.name, arguments);
  if (program == "dot" && is_complex(call.spec.type)) {
    if (call.spec.interface == Interface::fortran)
      return invoke_with<std::complex<Real>, Real, 0>(spelling, call.name, arguments);
    std::complex<Real> sum = 99;
    arguments.words[5] = reinterpret_cast<Index>(&sum);
    invoke_with<void, Real, 0>(spelling, call.name + "_sub", arguments);
    return sum;
  }
  if (program.ends_with("dot") || program == "asum" || program == "nrm2")
    return invoke_with<Real, Real, 0, at(1, 1)>(spelling, call.name, arguments);
  invoke_with<void, Real, 0, at(1, 1), at(3, 3), at(1, 4), at(5, 6), at(3, 7), at(3, 8), at(4, 9), at(6, 11)>(
      spelling, call.name, arguments);
  return 0;
}

/// A 32-bit integer in a register has junk above it, except on POWER, whose ABI extends its sign.
Index in_register(Index value, [[maybe_unused]] bool wide) {
#if defined(__powerpc64__)
  return value;
#else
  return Cell(value, wide).word;
#endif
}

}  // namespace

NamedCall::NamedCall(const Spec& wanted, const Signature& routine, Place place)
    : spec(wanted), signature(routine), name(routine.name(spec.type)), random_(spec.seed), place_(place) {
  if (signature.program == "potrf") spec.interface = Interface::fortran;
  if (!is_complex(spec.type) || signature.takes("ralpha")) spec.alpha = spec.alpha.real();
  if (!is_complex(spec.type)) spec.beta = spec.beta.real();
  spelling = random_.pick(signature.takes("info") ? lapack_spellings : spellings(spec.interface));
}

void* NamedCall::allocate(Index extent, Use use) {
  const bool anywhere = place_ == Place::anywhere || place_ == Place::overlapping;
  // In reals, since a complex number is aligned only to its parts.
  const Index skew = anywhere && extent > 0 && random_.one_in(3) ? random_.between(1, 15) : 0;
  const Index reals = skew + extent * (is_complex(spec.type) ? 2 : 1);
  const tilemul_type real = is_single(spec.type) ? TILEMUL_FLOAT32 : TILEMUL_FLOAT64;
  const bool guard_the_end = anywhere ? skew == 0 && !random_.one_in(3) : place_ == Place::before_a_guard;
  Operand memory(tilemul_strided(real, nullptr, reals, 1, 1, 0), 1, guard_the_end);
  memory.poison();
  if (use == Use::write || use == Use::update) {
    outputs_.push_back(memory);
  } else {
    inputs_.emplace_back(memory, use);
  }
  return address(memory.view, skew, 0);
}

tilemul_matrix NamedCall::make_vector(const std::string& vector, Index n, Use use, void* start) {
  const Index step = integers.at("inc" + vector);
  if (start == nullptr) start = allocate(n == 0 ? 0 : (n - 1) * std::abs(step) + 1, use);
  pointers[vector] = start;
  tilemul_matrix view = tilemul_strided(spec.type, start, n, 1, step, 0);
  if (step < 0 && n > 0) view.data = address(view, 1 - n, 0);
  for (Index p = 0; p < n && use != Use::write; ++p) set(view, p, 0, element(2 * n));
  return view;
}

Complex NamedCall::element(Index elements) {
  if (spec.values == Values::extreme && random_.one_in(elements + 1))
    return random_.pick({infinity, infinity, 0.0, is_single(spec.type) ? 3e38 : 1e308});
  return random_element(random_, spec.type, spec.values, elements);
}

Complex NamedCall::run() const {
  static const std::map<std::string, std::pair<std::string_view, int>> choices = {
      {"trans", {"NTCR", 111}}, {"uplo", {"UL", 121}}, {"diag", {"NU", 131}}};
  const bool cblas = spec.interface != Interface::fortran;
  const TypedScalar alpha(spec.type, spec.alpha), beta(spec.type, spec.beta);
  std::array<Index, 14> cells{};
  Arguments arguments;
  int place = 0;
  if (cblas && signature.level == 2) arguments.words[place++] = integers.at("layout");
  for (const std::string& parameter : signature.parameters()) {
    Index& word = arguments.words[place];
    word = reinterpret_cast<Index>(&cells[place]);
    if (pointers.contains(parameter)) {
      word = reinterpret_cast<Index>(pointers.at(parameter));
    } else if (choices.contains(parameter)) {
      const auto [letters, first_code] = choices.at(parameter);
      const Flag choice = flag(spec.seed % 2 == 1, static_cast<char>(integers.at(parameter)), letters, first_code);
      cells[place] = Cell(choice, spelling.wide).word;
      if (cblas) word = choice.code;
    } else if (integers.contains(parameter)) {
      cells[place] = Cell(integers.at(parameter), spelling.wide).word;
      if (cblas) word = in_register(integers.at(parameter), spelling.wide);
    } else {
      word = reinterpret_cast<Index>(parameter.ends_with("alpha") ? &alpha : &beta);
      if (cblas && (!is_complex(spec.type) || parameter[0] == 'r')) arguments.by_value |= 1U << place;
    }
    ++place;
  }
  return is_single(spec.type) ? value_of<float>(*this, arguments) : value_of<double>(*this, arguments);
}

std::string NamedCall::describe() const {
  std::ostringstream text;
  text << spelling.prefix << name << spelling.suffix
       << (spec.interface == Interface::cblas_row_major ? " by rows" : "");
  for (const std::string& parameter : signature.parameters()) {
    if (!integers.contains(parameter)) continue;
    text << ' ' << parameter << ' ';
    if (parameter == "trans" || parameter == "uplo" || parameter == "diag") {
      text << static_cast<char>(integers.at(parameter));
    } else {
      text << integers.at(parameter);
    }
  }
  if (place_ == Place::overlapping)
    text << " y - x " << (static_cast<char*>(y.data) - static_cast<char*>(x.data)) / element_size(spec.type);
  text << " alpha " << spec.alpha << " beta " << spec.beta << " values " << static_cast<int>(spec.values) << " seed "
       << spec.seed;
  return text.str();
}

std::vector<Bytes> NamedCall::outputs() const {
  std::vector<Bytes> contents;
  contents.reserve(outputs_.size());
  for (const Operand& output : outputs_) contents.push_back(output.contents());
  return contents;
}

void NamedCall::restore(const std::vector<Bytes>& contents) const {
  for (std::size_t i = 0; i < contents.size(); ++i) outputs_[i].restore(contents[i]);
}

std::string NamedCall::check(std::initializer_list<int> thread_counts, const Around& around, Action oracle) const {
  set_current_spec(describe());
  const std::vector<Bytes> before = outputs();
  const Complex wanted = (this->*oracle)();
  forget_unspecified(wanted);
  const std::vector<Bytes> expected = outputs();
  for (const auto& [input, use] : inputs_) input.protect(use == Use::read ? PROT_READ : PROT_NONE);
  std::ostringstream failure;
  for (const int threads : thread_counts) {
    restore(before);
    tilemul_set_num_threads(threads);
    Complex value;
    around([&] { value = run(); });
    tilemul_set_num_threads(0);
    forget_unspecified(wanted);
    std::ostringstream difference;
    for (std::size_t i = 0; i < expected.size(); ++i) difference << outputs_[i].difference(expected[i]);
    if (!is_identical(value.real(), wanted.real()) || !is_identical(value.imag(), wanted.imag()))
      difference << "\n  its value is " << std::hexfloat << value << ", not " << wanted;
    if (difference.view().empty()) continue;
    failure << describe() << " with threads = " << threads << ": " << difference.view();
    break;
  }
  for (const auto& [input, use] : inputs_) input.protect(PROT_READ | PROT_WRITE);
  restore(before);
  return failure.str();
}

int NamedCall::flags_of(Action action) const {
  const std::vector<Bytes> before = outputs();
  std::feclearexcept(FE_ALL_EXCEPT);
  (this->*action)();
  const int flags = std::fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
  restore(before);
  return flags;
}

}  // namespace tilemul::test
