#include <cstddef>
#include <cstdint>

#include "properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  tilemul::files::check_text(bytes);
  tilemul::files::check_text(bytes, {";,\t "[size % 4], ".,"[size / 4 % 2], size / 8 % 2, size / 16 % 3});
  return 0;
}
