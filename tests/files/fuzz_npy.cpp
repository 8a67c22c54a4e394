#include <cstddef>
#include <cstdint>

#include "properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tilemul::files::check_npy({reinterpret_cast<const char*>(data), size});
  return 0;
}
