// A host that loads the library named by its argument, multiplies on threads, and unloads it, over and over.
// Loading alone must start no thread and take little memory.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "tilemul/tilemul.h"

namespace {

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "not true: %s\n", rule);
  std::exit(1);
}

long status(const std::string& field) {
  std::ifstream file("/proc/self/status");
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(field + ':')) return std::stol(line.substr(field.size() + 1));
  return -1;
}

void multiply(void* library) {
  constexpr int n = 256;
  const float one = 1;
  const std::vector<float> ones(std::size_t{n} * n, 1);
  std::vector<float> sums(ones.size(), 0);
  const tilemul_matrix a = tilemul_strided(TILEMUL_FLOAT32, ones.data(), n, n, 1, n);
  const tilemul_matrix c = tilemul_strided(TILEMUL_FLOAT32, sums.data(), n, n, 1, n);
  tilemul_options options{};
  options.size = sizeof(options);
  options.threads = 4;
  const auto gemm = reinterpret_cast<decltype(&tilemul_gemm)>(dlsym(library, "tilemul_gemm"));
  require(gemm(&one, &a, &a, &one, &c, &options) == TILEMUL_OK, "the call succeeds");
  require(sums == std::vector<float>(ones.size(), n), "the product is right");
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "the argument is the library's path");
  for (int round = 0; round < 10; ++round) {
    const long data_kib = status("VmData");
    void* library = dlopen(argv[1], RTLD_NOW);
    require(library != nullptr, "the library loads");
    if (round == 0) {
      require(status("Threads") == 1, "loading starts no thread");
      require(status("VmData") - data_kib < 1024, "loading takes less than 1 MiB");
    }
    // The caller outlives the library, and so does whatever the library left in its thread-local storage.
    std::thread([&] {
      multiply(library);
      dlclose(library);
    }).join();
    std::this_thread::sleep_for(std::chrono::milliseconds(round));
  }
  require(status("Threads") <= 5, "loading again starts no second pool");
}
