#include "bench.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <list>

#include "bench/catalogue.hpp"
#include "bench/mean.hpp"
#include "bench/peak.hpp"
#include "common/library.hpp"
#include "common/message.hpp"
#include "common/stopwatch.hpp"
#include "common/units.hpp"
#include "json.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::cli {
namespace {

using Contenders = std::list<Contender>;

// From [NAME=]LIBRARY; the name of "/opt/libblis.so.4" is "blis".
Library named_library(const std::string& argument) {
  const auto equals = argument.find('=');
  if (equals < argument.find('/')) return {argument.substr(0, equals), argument.substr(equals + 1), ""};
  const std::string file = std::filesystem::path(argument).filename();
  const std::size_t start = file.starts_with("lib") ? 3 : 0;
  return {file.substr(start, file.find_first_of(".-_", start) - start), argument, ""};
}

void enter(Contenders& contenders, Library library, int threads) {
  library.name = printable(library.name);
  const auto same_name = [&](const Contender& other) { return other.library().name == library.name; };
  while (std::ranges::any_of(contenders, same_name)) library.name += '\'';
  contenders.emplace_back(library, threads);
}

// Enters the first of the files that loads, from the active conda environment or the loader's search path.
void enter_if_found(Contenders& contenders, std::initializer_list<const char*> files, int threads) {
  const char* conda = std::getenv("CONDA_PREFIX");
  for (const std::string& folder : {conda != nullptr ? conda + std::string("/lib/") : std::string(), std::string()})
    for (const char* file : files) try {
        return enter(contenders, named_library(folder + file), threads);
      } catch (const LoadError&) {
        continue;
      }
}

Contenders enter_all(const BenchOptions& options, int threads) {
  Contenders contenders;
  enter(contenders, {"tilemul", std::filesystem::exists(lapack_path()) ? lapack_path() : library_path(), ""}, threads);
  for (const std::string& peer : options.against) enter(contenders, named_library(peer), threads);
  if (options.alone || !options.against.empty()) return contenders;
  enter_if_found(contenders, {"libopenblas.so.0"}, threads);
  enter_if_found(contenders, {"libmkl_rt.so", "libmkl_rt.so.3", "libmkl_rt.so.2"}, threads);
  enter_if_found(contenders, {"libblis.so.4", "libblis-mt.so"}, threads);
  enter_if_found(contenders, {"libarmpl_lp64_mp.so"}, threads);
  // libblas.so.3 is not tried: without any of those, it is the reference BLAS or tilemul itself.
  if (contenders.size() == 1)
    print_message("found no OpenBLAS, MKL, BLIS or Arm PL to race; install one, or name a library with --against");
  return contenders;
}

Heat run_heat(const Shape& shape, Contenders& contenders, const Energy& energy, const BenchOptions& options) {
  std::vector<Contender*> order;
  for (Contender& contender : contenders) {
    contender.prepare(shape);
    order.push_back(&contender);
  }
  double fastest = INFINITY;
  for (int round = 0; round < options.rounds; ++round) {
    for (Contender* contender : order) {
      // One turn is enough to place a library that is far behind, and each of its calls may take many seconds.
      const double so_far = contender->result().seconds.value_or(0);
      if (so_far > 0.2 && so_far > 8 * fastest) continue;
      contender->take_turn(options.seconds);
      fastest = std::min(fastest, contender->result().seconds.value_or(INFINITY));
    }
    std::rotate(order.begin(), order.begin() + 1, order.end());
  }
  Heat heat{shape, {}};
  for (Contender& contender : contenders) {
    contender.measure(heat.results.empty() ? energy : energy.without_gpus(), options.rounds * options.seconds);
    heat.results.push_back(contender.result());
  }
  return heat;
}

// One line that rewrites itself on a terminal. Elsewhere the table's rows are the progress, unless there is no table.
class ShapeCounter {
 public:
  explicit ShapeCounter(bool has_table) : has_table_(has_table) {}

  void show(std::size_t done, std::size_t total, const Shape& shape) {
    if (!terminal_ && (has_table_ || since_last_.seconds() < 5)) return;
    since_last_ = {};
    fmt::print(stderr, "[{}/{}] {}{}", done + 1, total, shape.text(), terminal_ ? "" : "\n");
  }
  void clear() const {
    if (terminal_) fmt::print(stderr, "\r\033[K");
  }

 private:
  bool has_table_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  Stopwatch since_last_;
};

class Table {
 public:
  Table(const Race& race, const std::vector<Shape>& shapes) : race_(race) {
    for (const Shape& shape : shapes) {
      group_width_ = std::max(group_width_, shape.group.size() + 2);
      shape_width_ = std::max(shape_width_, shape.text().size() + 1);
    }
    for (const Library& library : race.libraries) width_ = std::max(width_, library.name.size() + 1);
  }

  void print_heading() const {
    fmt::print("{}, {}; measured FMA peak {}\n", race_.machine.cpu, count_text(race_.roofline.threads, "thread"),
               peak_text());
    for (const auto& [name, path, version] : race_.libraries)
      fmt::print("{:<{}} {}\n", name, width_, printable(version.empty() ? path : version));
    fmt::print("\n{:<{}}", "GFLOP/s", group_width_ + shape_width_);
    for (const Library& library : race_.libraries) fmt::print("{:>{}}", library.name, width_);
    fmt::print("  of peak{}\n", race_.libraries.size() > 1 ? "  ratio" : "");
    std::fflush(stdout);
  }

  void print_new_peak() const {
    fmt::print("The peak was measured in a slow spell. From here on it is {}\n", peak_text());
  }

  void print_row(const Heat& heat) const {
    fmt::print("{:<{}}{:<{}}", heat.shape.group, group_width_, heat.shape.text(), shape_width_);
    for (std::size_t i = 0; i < heat.results.size(); ++i)
      fmt::print("{:>{}}", heat.gflops(i) ? fmt::format("{:.1f}", *heat.gflops(i)) : heat.results[i].status, width_);
    fmt::print("{:>8.0f}%{}\n", 100 * race_.share_of_peak(heat).value_or(0),
               heat.ratio() ? fmt::format("{:>7.2f}", *heat.ratio()) : "");
    std::fflush(stdout);
  }

  void print_summary(std::ptrdiff_t failures) const {
    const auto standings = race_.standings();
    if (!standings.empty()) fmt::print("\nSpeed over {} on each shape: geometric mean (worst shape)\n", rivals_text());
    for (const auto& [group, mean, worst] : standings)
      fmt::print("{:<{}}{:.2f} ({:.2f})\n", group, group_width_, mean, worst);
    print_energy();
    fmt::print("\nChecked {} of tilemul: {} wrong.\n", count_text(race_.heats.size(), "result"), failures);
  }

 private:
  std::string peak_text() const {
    return fmt::format("{:.1f} (fp32) and {:.1f} (fp64) GFLOP/s", 1e-9 * race_.roofline.float32_flops,
                       1e-9 * race_.roofline.float64_flops);
  }

  // By name, since --against takes any library, tuned or not.
  std::string rivals_text() const {
    const std::vector<Library>& libraries = race_.libraries;
    std::string text = (libraries.size() > 2 ? "the fastest of " : "") + libraries[1].name;
    for (std::size_t i = 2; i < libraries.size(); ++i) text += ", " + libraries[i].name;
    return text;
  }

  void print_energy() const {
    fmt::print("\n");
    for (const std::string& reason : race_.energy.missing) fmt::print("No energy figure for the {}\n", reason);
    if (race_.energy.meters.empty()) return;
    std::string meters;
    for (const Meter& meter : race_.energy.meters) meters += (meters.empty() ? "" : ", ") + meter.name;
    fmt::print("Energy of {}\n{:<{}}", meters, "GFLOP/J (joules a call)", group_width_ + shape_width_);
    for (const Library& library : race_.libraries) fmt::print("{:>{}}", library.name, width_ + 12);
    for (const Heat& heat : race_.heats) {
      fmt::print("\n{:<{}}{:<{}}", heat.shape.group, group_width_, heat.shape.text(), shape_width_);
      for (std::size_t i = 0; i < heat.results.size(); ++i) {
        const std::optional<double> joules = heat.results[i].joules;
        fmt::print("{:>{}}", joules ? fmt::format("{:.2f} ({:.2e})", *heat.gflop_per_joule(i), *joules) : "-",
                   width_ + 12);
      }
    }
    fmt::print("\n");
  }

  const Race& race_;
  std::size_t group_width_ = 0, shape_width_ = 0, width_ = 9;
};

}  // namespace

std::optional<double> Heat::gflops(std::size_t library) const {
  const std::optional<double> seconds = results[library].seconds;
  return seconds ? std::optional(1e-9 * shape.flops() / *seconds) : std::nullopt;
}

std::optional<double> Heat::gflop_per_joule(std::size_t library) const {
  const std::optional<double> joules = results[library].joules;
  return joules ? std::optional(1e-9 * shape.flops() / *joules) : std::nullopt;
}

std::optional<double> Heat::fastest_peer() const {
  std::optional<double> fastest;
  for (std::size_t peer = 1; peer < results.size(); ++peer) fastest = std::max(fastest, gflops(peer));
  return fastest;
}

std::optional<double> Heat::ratio() const {
  const std::optional<double> fastest = fastest_peer();
  return fastest && results[0].status != "missing" ? std::optional(gflops(0).value_or(0) / *fastest) : std::nullopt;
}

std::optional<double> Race::share_of_peak(const Heat& heat) const {
  return heat.gflops(0) ? std::optional(1e9 * *heat.gflops(0) / peak_of(roofline, heat.shape.type)) : std::nullopt;
}

std::vector<Race::Standing> Race::standings() const {
  std::vector<Standing> standings;
  for (const Heat& first : heats) {
    const std::string& group = first.shape.group;
    if (!first.ratio() || std::ranges::count(standings, group, &Standing::group) != 0) continue;
    std::vector<double> ratios;
    for (const Heat& heat : heats)
      if (heat.shape.group == group && heat.ratio()) ratios.push_back(*heat.ratio());
    standings.push_back({group, geometric_mean(ratios), std::ranges::min(ratios)});
  }
  return standings;
}

int bench(const BenchOptions& options) {
  const std::vector<Shape> shapes = select_shapes(options.shapes, options.shapes_file, options.classes);
  if (options.list) {
    for (const Shape& shape : shapes) fmt::print("{} {}\n", shape.group, shape.text());
    return 0;
  }

  const int threads = options.threads != 0 ? options.threads : num_threads();
  Contenders contenders = enter_all(options, threads);
  Race race{installation(), measure_roofline(threads), Energy::find(may_use_devices()), {}, {}};
  for (const Contender& contender : contenders) race.libraries.push_back(contender.library());
  race.libraries.front().version = fmt::format("{} {}", race.machine.info.version, race.machine.info.isa);
  if (const char* core = std::getenv("OPENBLAS_CORETYPE"); core != nullptr && contenders.size() > 1)
    print_message(fmt::format("OPENBLAS_CORETYPE={} may keep OpenBLAS from its best kernels", core));

  const Table table(race, shapes);
  ShapeCounter progress(!options.json);
  if (!options.json) table.print_heading();
  for (const Shape& shape : shapes) {
    progress.show(race.heats.size(), shapes.size(), shape);
    const Heat& heat = race.heats.emplace_back(run_heat(shape, contenders, race.energy, options));
    const double fastest = std::max(heat.gflops(0), heat.fastest_peer()).value_or(0);
    const bool peak_rose = raise_peak(race.roofline, shape.type, 1e9 * fastest);
    progress.clear();
    if (options.json) continue;
    if (peak_rose) table.print_new_peak();
    table.print_row(heat);
  }
  const auto failures = std::ranges::count_if(race.heats, [](const Heat& heat) {
    return !heat.gflops(0) && heat.results[0].status != "missing";  // a build may lack the reference LAPACK's drivers
  });
  options.json ? fmt::print("{}\n", to_json(race)) : table.print_summary(failures);
  return failures == 0 ? 0 : 1;
}

}  // namespace tilemul::cli
