#include "common/library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "tilemul/device.h"

namespace tilemul::cli {

std::filesystem::path library_path() {
  // A string of the library's own, since a function's address may be that of a stub in this program. Not one from
  // info(), which reads the variables: a bad one would get a warning here, and again in the program that is run.
  Dl_info found{};
  if (dladdr(tilemul_type_name(TILEMUL_FLOAT32), &found) == 0)
    throw std::runtime_error("cannot find the file of libtilemul.so");
  return std::filesystem::canonical(found.dli_fname);
}

void use_verification() { setenv("TILEMUL_VERIFY", "1", 1); }

void use_fast_mode() { setenv("TILEMUL_FAST", "1", 1); }

bool uses_fast_mode() {
  const char* fast = std::getenv("TILEMUL_FAST");
  return fast != nullptr && fast == std::string("1");
}

bool may_use_devices() {
  const char* devices = std::getenv("TILEMUL_DEVICE");
  return devices != nullptr && *devices != '\0' && devices != std::string("cpu");
}

void use_devices(const std::string& devices) {
  setenv("TILEMUL_DEVICE", devices.c_str(), 1);
  std::istringstream list(devices == "auto" ? "" : devices);
  for (std::string name; std::getline(list, name, ',');) {
    tilemul_device_info found{};
    found.size = sizeof(found);
    if (name != "cpu" && tilemul_get_device_info(name.c_str(), &found) != TILEMUL_OK)
      throw std::runtime_error(std::string("--device") + std::strchr(tilemul_last_error(), ':'));
  }
}

}  // namespace tilemul::cli
