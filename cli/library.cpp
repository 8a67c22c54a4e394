#include "library.hpp"

#include <dlfcn.h>

#include <stdexcept>

#include "tilemul/tilemul.hpp"

namespace tilemul::cli {

std::filesystem::path library_path() {
  // A string of the library's own, since a function's address may be that of a stub in this program.
  Dl_info found{};
  if (dladdr(info().version, &found) == 0) throw std::runtime_error("cannot find the file of libtilemul.so");
  return std::filesystem::canonical(found.dli_fname);
}

}  // namespace tilemul::cli
