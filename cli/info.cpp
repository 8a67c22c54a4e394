#include "info.hpp"

#include <fmt/core.h>

#include <fstream>
#include <iterator>
#include <sstream>

#include "json.hpp"
#include "library.hpp"
#include "tilemul/tilemul.hpp"
#include "units.hpp"

namespace tilemul::cli {
namespace {

std::string cpu_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const auto colon = line.find(": ");
    if (colon != std::string::npos && (line.starts_with("model name") || line.starts_with("cpu\t\t")))
      return line.substr(colon + 2);
  }
  return "unnamed CPU";
}

}  // namespace

Installation installation() {
  const tilemul_info found = info();
  std::istringstream isas(found.supported_isas);
  return {found, {std::istream_iterator<std::string>(isas), {}}, library_path(), cpu_name()};
}

int show_info(const InfoOptions& options) {
  const Installation here = installation();
  if (options.json) {
    fmt::print("{}\n", to_json(here));
    return 0;
  }
  const tilemul_info& info = here.info;
  fmt::print("tilemul {}\n", info.version);
  fmt::print("library          {}\n", here.library);
  fmt::print("cpu              {}\n", here.cpu);
  fmt::print("instruction set  {} (supported: {})\n", info.isa, info.supported_isas);
  fmt::print("threads          {} ({})\n", info.threads, count_text(info.usable_cpus, "usable CPU"));
  fmt::print("caches           L1 {}, L2 {}, L3 {}\n", bytes_text(info.l1_bytes), bytes_text(info.l2_bytes),
             bytes_text(info.l3_bytes));
  fmt::print("batch invariant  {}\n", info.batch_invariant != 0 ? "yes" : "no");
  return 0;
}

}  // namespace tilemul::cli
