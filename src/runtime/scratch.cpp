#include "runtime/scratch.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "runtime/jumps.hpp"
#include "runtime/once.hpp"

namespace tilemul::internal {
namespace {

constexpr Index small_mapping = Index{128} << 10;  // up to here, a huge page is not worth zeroing

Mapping map(Index bytes) {
  const bool huge = bytes > small_mapping;
  const Index size = round_up(bytes, huge ? huge_page : small_mapping);
  const Index slack = huge ? huge_page : 0;
  void* memory = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return {};
  auto* start = static_cast<Byte*>(memory);
  if (!huge) return {start, size};
  // One huge page spares TLB misses, and spreads a packed block evenly over the sets of a physically indexed L2.
  const auto lead = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(start) % huge_page);
  if (lead > 0) munmap(start, lead);
  munmap(start + lead + size, slack - lead);
  madvise(start + lead, size, MADV_HUGEPAGE);
  return {start + lead, size};
}

// A key's destructor, unlike a thread_local's, leaves this usable by whatever runs later in the thread's exit.
constinit thread_local Mapping mappings[scratch_kinds];
constinit thread_local Mapping spares[3];  // of workspaces that have ended

std::optional<pthread_key_t> make_key() {
  pthread_key_t key{};
  const auto release = [](void*) {
    for (Mapping& mapping : mappings) mapping.release();
    for (Mapping& mapping : spares) mapping.release();
  };
  return pthread_key_create(&key, release) == 0 ? std::optional(key) : std::nullopt;
}

/// Replaces a mapping that is too short.
void ensure(Mapping& mapping, Index bytes) {
  if (mapping.data != nullptr && mapping.bytes >= bytes) [[likely]]
    return;
  const BlockedSignals blocked;
  mapping.release();
  const std::optional<pthread_key_t> key = Once<make_key>::get();
  if (key && pthread_setspecific(*key, mappings) == 0) mapping = map(std::max<Index>(bytes, 1));
}

}  // namespace

void Mapping::release() {
  if (data != nullptr) munmap(data, bytes);
  *this = {};
}

ScratchAside::~ScratchAside() {
  exchange();
  for (Mapping& mapping : held_) mapping.release();
}

void ScratchAside::exchange() { std::swap(held_, mappings); }

Index scratch_held() { return mappings[0].bytes + mappings[1].bytes; }

Byte* scratch(Scratch kind, Index bytes) {
  Mapping& mapping = mappings[static_cast<int>(kind)];
  ensure(mapping, bytes);
  return mapping.data;
}

// The spares are a stack, so each depth of nesting gets back the mapping that it had.
Mapping borrow(Index bytes) {
  Mapping* top = spares + std::size(spares) - 1;
  while (top != spares && top->data == nullptr) --top;
  Mapping taken = std::exchange(*top, {});
  ensure(taken, bytes);
  return taken;
}

void give_back(Mapping& mapping) {
  Mapping given = std::exchange(mapping, {});
  Mapping* free = std::ranges::find(spares, nullptr, &Mapping::data);
  if (free == std::end(spares)) return given.release();
  *free = given;
}

}  // namespace tilemul::internal
