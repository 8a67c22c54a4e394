#include "runtime/symbols.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <functional>

#include "runtime/elf.hpp"
#include "runtime/jumps.hpp"
#include "runtime/objects.hpp"

namespace tilemul::internal {
namespace {

using Object = const link_map*;

// The loader changes its list of objects under a second lock, which it never holds while a constructor runs, and which
// dl_iterate_phdr takes. Fork does not release that lock. So no fork happens while we hold it, and a child, which may
// have inherited it from a thread of the program, reads the list without it.
constinit pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
constinit bool is_forked = false;
constinit thread_local bool is_reading = false;

[[gnu::constructor]] void guard_list_across_forks() {
  pthread_atfork([] { pthread_mutex_lock(&reading); }, [] { pthread_mutex_unlock(&reading); },
                 [] {
                   is_forked = true;
                   pthread_mutex_unlock(&reading);
                 });
}

/// Calls `read` while no object comes or goes, and no signal handler can jump out.
template <class Read>
auto with_list(const Read& read) {
  if (is_reading) return read();
  decltype(read()) result{};
  auto once = [&] {
    is_reading = true;
    result = read();
    is_reading = false;
  };
  const auto call = [](dl_phdr_info*, std::size_t, void* function) {
    (*static_cast<decltype(once)*>(function))();
    return 1;
  };
  const BlockedSignals blocked;
  pthread_mutex_lock(&reading);
  if (is_forked) {
    once();
  } else {
    dl_iterate_phdr(call, &once);
  }
  pthread_mutex_unlock(&reading);
  return result;
}

Object program() { return _r_debug.r_map; }

}  // namespace

#if __GLIBC_PREREQ(2, 35)
Object object_at(const void* address) {
  dl_find_object found;
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : program();
}
/// An object that another thread is loading joins the list before it is relocated, and this table after.
bool is_relocated(Object object) { return object_at(object->l_ld) == object; }
#else
/// Linkers put code before the dynamic section.
Object object_at(const void* address) {
  return with_list([&] {
    const auto place = reinterpret_cast<ElfW(Addr)>(address);
    for (Object object = program()->l_next; object != nullptr; object = object->l_next)
      if (object->l_addr <= place && place <= reinterpret_cast<ElfW(Addr)>(object->l_ld)) return object;
    return program();
  });
}
bool is_relocated(Object /*object*/) { return true; }
#endif

namespace {

bool is_us(Object object) { return object->l_ld == _DYNAMIC; }
bool is_our_lapack(Object object) { return DynamicSection(object).soname() == "libtilemul_lapack.so"; }

/// The object that a DT_NEEDED entry names, if it has that soname or was loaded by that name.
Object object_named(std::string_view needed) {
  for (Object object = program(); object != nullptr; object = object->l_next) {
    const std::string_view path = object->l_name;
    if (path == needed || path.substr(path.rfind('/') + 1) == needed || DynamicSection(object).soname() == needed)
      return object;
  }
  return nullptr;
}

/// The first of `root` and its dependencies that satisfies `wanted`.
template <class Wanted>
Object first_dependency(Object root, const Wanted& wanted) {
  std::array<Object, 512> queue{root};
  auto* end = queue.begin() + 1;
  for (const auto* next = queue.begin(); next != end; ++next) {
    if (wanted(*next)) return *next;
    DynamicSection(*next).for_each_name(DT_NEEDED, [&](std::string_view name) {
      const Object needed = object_named(name);
      if (needed != nullptr && end != queue.end() && std::find(queue.begin(), end, needed) == end) *end++ = needed;
    });
  }
  return nullptr;
}

bool precedes(Object object, Object other) {
  while (object != nullptr && object != other) object = object->l_next;
  return object != nullptr;
}

/// The list starts with the program and what is preloaded, and goes on for as long as those before need more.
Object last_at_startup() {
  static constinit Object last = nullptr;
  if (last != nullptr) return last;
  last = program();
  for (Object object = program(); object != last->l_next; object = object->l_next)
    DynamicSection(object).for_each_name(DT_NEEDED, [](std::string_view name) {
      if (const Object needed = object_named(name); precedes(last, needed)) last = needed;
    });
  return last;
}

void* definition_in(Object object, const char* name) {
  void* found = DynamicSection(object).definition(name);
  return found == nullptr || is_us(object) || is_our_lapack(object) ? nullptr : found;
}

void* first_definition(const char* name, Object begin, Object end) {
  for (Object object = begin; object != end; object = object->l_next)
    if (void* found = definition_in(object, name); found != nullptr && is_relocated(object)) return found;
  return nullptr;
}

}  // namespace

void with_objects(void (*read)(Object program)) {
  with_list([&] {
    read(program());
    return true;
  });
}

bool depends_on(Object object, Object needed) {
  return with_list([&] { return first_dependency(object, [&](Object other) { return other == needed; }) != nullptr; });
}

void* find_symbol(const char* name, Scope scope, const void* from) {
  const Object root = object_at(from);
  if (scope == Scope::object) return definition_in(root, name);
  return with_list([&] {
    if (scope == Scope::process) return first_definition(name, from != nullptr ? root->l_next : root, nullptr);
    void* found = scope != Scope::dependencies ? first_definition(name, program(), last_at_startup()->l_next) : nullptr;
    if (found == nullptr && scope != Scope::startup)
      first_dependency(root, [&](Object object) { return (found = definition_in(object, name)) != nullptr; });
    return found;
  });
}

bool imports(const void* object, const char* name) { return DynamicSection(object_at(object)).imports(name); }

const void* find_importer(const char* name, const void* after) {
  const Object first = after != nullptr ? object_at(after) : nullptr;
  return with_list([&]() -> const void* {
    for (Object object = first != nullptr ? first->l_next : program(); object != nullptr; object = object->l_next)
      if (is_relocated(object) && DynamicSection(object).imports(name)) return object->l_ld;
    return nullptr;
  });
}

bool is_in_our_lapack(const void* object) { return is_our_lapack(object_at(object)); }

// Linkers put code before the dynamic section.
std::pair<std::uintptr_t, std::uintptr_t> extent_of(const void* object) {
  const Object found = object_at(object);
  return {found->l_addr, reinterpret_cast<std::uintptr_t>(found->l_ld)};
}

bool links_us(const void* object) {
  const Object root = object_at(object);
  return with_list([&] { return first_dependency(root, is_us) != nullptr; });
}

bool is_permanent(const void* object) {
  const Object found = object_at(object);
  return with_list([&] { return precedes(found, last_at_startup()); });
}

std::string_view soname_of(const void* object) { return DynamicSection(object_at(object)).soname(); }

std::size_t identity_of(const void* object) {
  const Object found = object_at(object);
  return std::hash<std::string_view>()(found->l_name) ^ reinterpret_cast<std::uintptr_t>(found->l_ld);
}

}  // namespace tilemul::internal
