#include "blas/call.hpp"

#include <dlfcn.h>

#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "runtime/settings.hpp"

namespace tilemul::internal::blas {
namespace {

template <class Symbol>
Symbol* find(const char* name) {
  return reinterpret_cast<Symbol*>(dlsym(RTLD_DEFAULT, name));
}

bool tell_cblas_xerbla(const Routine& routine, int position) {
  auto* xerbla = find<void(int, const char*, const char*, ...)>("cblas_xerbla");
  if (xerbla == nullptr) return false;
  // While this is set, Netlib's handler undoes the exchange of arguments that its own row-major calls make.
  if (auto* row_major = find<int>("RowMajorStrg")) *row_major = 0;
  char name[64];
  static_cast<void>(std::snprintf(name, sizeof(name), "cblas_%s", routine.name));
  xerbla(position, name, "");
  return true;
}

bool tell_xerbla(const Routine& routine, int position) {
  auto* xerbla = find<void(const char*, const void*, std::size_t)>("xerbla_");
  if (xerbla == nullptr) return false;
  char name[64];
  const int length = std::snprintf(name, sizeof(name), "%-6s", routine.name);
  for (int i = 0; i < length; ++i) name[i] = static_cast<char>(std::toupper(name[i]));
  const std::int64_t wide = position;  // reads as the same number at either width, on a little-endian machine
  xerbla(name, &wide, length);
  return true;
}

}  // namespace

void report(const Routine& routine, const Fault& fault) {
  const int position = fault.position + (routine.cblas ? 1 : 0);
  if (routine.cblas ? tell_cblas_xerbla(routine, position) : tell_xerbla(routine, position)) return;
  char rule[96];
  if (fault.choices != nullptr && routine.cblas) {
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
  warn("%s%s: %s (argument %d) is %s", routine.cblas ? "cblas_" : "", routine.name, fault.argument, position, rule);
}

}  // namespace tilemul::internal::blas
