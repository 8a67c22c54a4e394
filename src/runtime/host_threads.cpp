#include "runtime/host_threads.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "runtime/machine.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal {
namespace {

constinit std::atomic<int (*)()> host_count = nullptr;
constinit std::atomic<int> unlimited_count = 0;  // from this count up, the host has only its default

template <class Result>
auto* openblas_function(void* library, const char* name) {
  void* address = nullptr;
  for (const char* prefix : {"", "scipy_"})
    for (const char* suffix : {"", "64_"}) {
      char symbol[64];
      static_cast<void>(std::snprintf(symbol, sizeof(symbol), "%sopenblas_%s%s", prefix, name, suffix));
      if (address == nullptr) address = dlsym(library, symbol);
    }
  return reinterpret_cast<Result (*)()>(address);
}

bool follow(int (*count)(), int unlimited) {
  unlimited_count.store(unlimited, std::memory_order_relaxed);
  host_count.store(count, std::memory_order_release);
  return count != nullptr;
}

bool follow_openblas(void* library) {
  auto* cpus = openblas_function<int>(library, "get_num_procs");
  auto* config = openblas_function<const char*>(library, "get_config");
  constexpr std::string_view key = "MAX_THREADS=";  // a build without threads has none, and its 1 is no limit
  const char* most = cpus != nullptr && config != nullptr ? std::strstr(config(), key.data()) : nullptr;
  if (most == nullptr) return false;
  int unlimited = std::min(cpus(), static_cast<int>(std::strtol(most + key.size(), nullptr, 10)));
  // Our variables outrank the host's, so then only a limit that the program sets as it runs counts.
  for (const char* name : {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"})
    if (const int count = count_in(name); count != 0 && settings().threads != 0) unlimited = std::min(unlimited, count);
  return follow(openblas_function<int>(library, "get_num_threads"), unlimited);
}

// MKL does not tell a limit from its default, which may be under the count that our variables ask for.
bool follow_mkl(void* library) {
  return settings().threads == 0 &&
         follow(reinterpret_cast<int (*)()>(dlsym(library, "MKL_Get_Max_Threads")), usable_cpus());
}

bool follow_file(const char* path) {
  if (std::strstr(path, "openblas") == nullptr && std::strstr(path, "libmkl_") == nullptr) return false;
  void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const bool followed = follow_openblas(library) || follow_mkl(library);
  if (!followed) dlclose(library);
  return followed;
}

}  // namespace

// Python loads its BLAS outside the global scope. The loader's list would show it, but under a lock that fork can leave
// held, so this reads the kernel's.
void follow_host_threads() {
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return;
  char* line = nullptr;
  for (std::size_t size = 0; getline(&line, &size, maps) > 0;) {
    line[std::strcspn(line, "\n")] = '\0';
    if (const char* path = std::strchr(line, '/'); path != nullptr && follow_file(path)) break;
  }
  std::free(line);
  static_cast<void>(std::fclose(maps));
  dlerror();  // our failed searches are not the program's errors
}

int host_thread_limit() {
  int (*const ask)() = host_count.load(std::memory_order_acquire);
  const int count = ask != nullptr ? ask() : 0;
  return count > 0 && count < unlimited_count.load(std::memory_order_relaxed) ? count : max_threads;
}

}  // namespace tilemul::internal
