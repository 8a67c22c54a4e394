#include "blas/call.hpp"

#include <dlfcn.h>

#include <array>
#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <string_view>

#include "runtime/settings.hpp"

namespace tilemul::internal::blas {
namespace {

template <class Symbol>
Symbol* find(const char* name) {
  return reinterpret_cast<Symbol*>(dlsym(RTLD_DEFAULT, name));
}

using Name = std::array<char, 48>;

Name spell(const char* name, const Convention& convention) {
  Name text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%s%s%s", convention.prefix, name, convention.suffix));
  return text;
}

/// The handler that is spelled like the routine, or else the plain one.
template <class Handler>
Handler* find_xerbla(const Convention& convention) {
  auto* handler = find<Handler>(spell("xerbla", convention).data());
  return handler != nullptr ? handler : find<Handler>(convention.cblas ? "cblas_xerbla" : "xerbla_");
}

// A position has 64 bits, which read as the same number at either width on a little-endian machine.
bool tell_cblas_xerbla(const Routine& routine, const Convention& convention, std::int64_t position) {
  auto* xerbla = find_xerbla<void(std::int64_t, const char*, const char*, ...)>(convention);
  if (xerbla == nullptr) return false;
  // While this is set, Netlib's handler undoes the exchange of arguments that its own row-major calls make.
  if (auto* row_major = find<int>("RowMajorStrg")) *row_major = 0;
  xerbla(position, spell(routine.name, {"cblas_", "", Integers::of_caller, true}).data(), "");
  return true;
}

bool tell_xerbla(const Routine& routine, const Convention& convention, std::int64_t position) {
  auto* xerbla = find_xerbla<void(const char*, const std::int64_t*, std::size_t)>(convention);
  if (xerbla == nullptr) return false;
  Name name{};
  const int length = std::snprintf(name.data(), name.size(), "%-6s", routine.name);
  for (char& letter : name) letter = letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  xerbla(name.data(), &position, length);
  return true;
}

}  // namespace

void report(const Routine& routine, const Convention& convention, const Fault& fault) {
  const int position = fault.position + (convention.cblas ? 1 : 0);
  if ((convention.cblas ? tell_cblas_xerbla : tell_xerbla)(routine, convention, position)) return;
  char rule[96];
  if (fault.choices != nullptr && convention.cblas) {
    static_cast<void>(std::snprintf(rule, sizeof(rule), "%" PRId64 ", which is no value that it takes", fault.value));
  } else if (fault.choices != nullptr) {
    const int letter = std::isprint(static_cast<unsigned char>(fault.value)) != 0 ? static_cast<int>(fault.value) : '?';
    static_cast<void>(
        std::snprintf(rule, sizeof(rule), "'%c', but must be one of the letters %s", letter, fault.choices));
  } else if (std::string_view(fault.argument).starts_with("inc")) {
    static_cast<void>(std::snprintf(rule, sizeof(rule), "0, but must not be"));
  } else {
    static_cast<void>(
        std::snprintf(rule, sizeof(rule), "%" PRId64 ", but must be at least %" PRId64, fault.value, fault.least));
  }
  warn("%s%s: %s (argument %d) is %s", convention.cblas ? "cblas_" : "", routine.name, fault.argument, position, rule);
}

}  // namespace tilemul::internal::blas
