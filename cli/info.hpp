// tilemul info: the library, and what it found on this machine.
#pragma once

#include <string>
#include <vector>

#include "tilemul/tilemul.h"

namespace tilemul::cli {

struct InfoOptions {
  bool json = false;
};

struct Installation {
  tilemul_info info;
  std::vector<std::string> supported_isas;
  std::string library;
  std::string cpu;
};

Installation installation();

int show_info(const InfoOptions& options);

}  // namespace tilemul::cli
