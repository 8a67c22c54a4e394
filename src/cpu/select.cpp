#include "cpu/select.hpp"

#include <strings.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "cpu/narrow_select.hpp"
#include "runtime/cpu.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal {

extern const Kernels avx512_kernels, avx2_kernels, mma_kernels, vsx_kernels, neon_kernels, portable_kernels;

namespace {

// The build defines a macro for each kernel file that it compiles.
constexpr InstructionSet isa_table[] = {
#ifdef TILEMUL_WITH_AVX512
    {&avx512_kernels, has_avx512},
#endif
#ifdef TILEMUL_WITH_AVX2
    {&avx2_kernels, has_avx2},
#endif
#ifdef TILEMUL_WITH_MMA
    {&mma_kernels, has_mma},
#endif
#ifdef TILEMUL_WITH_VSX
    {&vsx_kernels, always},
#endif
#ifdef TILEMUL_WITH_NEON
    {&neon_kernels, always},
#endif
    {&portable_kernels, always},
};

void append(std::array<char, 128>& names, const char* name) {
  const std::size_t length = std::strlen(names.data());
  static_cast<void>(std::snprintf(&names[length], names.size() - length, "%s%s", length > 0 ? " " : "", name));
}

std::array<char, 128> list_supported() {
  std::array<char, 128> names{};
  for (const InstructionSet& set : isa_table)
    if (set.supported()) append(names, set.name());
  return names;
}

}  // namespace

std::span<const InstructionSet> instruction_sets() { return isa_table; }

const char* supported_isas() { return Once<list_supported>::get().data(); }

const Kernels* select_kernels() {
  const auto* best = std::ranges::find_if(isa_table, [](const InstructionSet& set) { return set.supported(); });
  const char* wanted = variable("TILEMUL_ISA");
  if (wanted == nullptr) return best->kernels;
  for (const InstructionSet& set : isa_table)
    if (strcasecmp(wanted, set.name()) == 0 && set.supported()) return set.kernels;
  // The other choices extend the best set, and only for narrow types.
  std::array<char, 128> choices = list_supported();
  for (const NarrowOption& option : narrow_options()) {
    if (option.set->vectors.isa != nullptr || !option.supported()) continue;
    if (strcasecmp(wanted, option.set->name) == 0) return best->kernels;
    append(choices, option.set->name);
  }
  warn("TILEMUL_ISA is '%s', but the choices on this CPU are: %s; using %s", wanted, choices.data(), best->name());
  return best->kernels;
}

}  // namespace tilemul::internal
