#include "library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "tilemul/tilemul.hpp"

namespace tilemul::cli {

std::filesystem::path library_path() {
  // A string of the library's own, since a function's address may be that of a stub in this program.
  Dl_info found{};
  if (dladdr(info().version, &found) == 0) throw std::runtime_error("cannot find the file of libtilemul.so");
  return std::filesystem::canonical(found.dli_fname);
}

void use_verification() { setenv("TILEMUL_VERIFY", "1", 1); }

void use_devices(const std::string& devices) {
  setenv("TILEMUL_DEVICE", devices.c_str(), 1);
  const View<float> empty(nullptr, 0, 0, 0, 0);
  try {
    matmul(empty, empty, empty);  // fails if a device is not there
  } catch (const Error& error) {
    const std::string message = error.what();
    throw std::runtime_error("--device" + message.substr(message.find(':')));
  }
}

}  // namespace tilemul::cli
