#include "report.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string_view>

#include "common/message.hpp"
#include "common/units.hpp"

namespace tilemul::cli {
namespace {

using internal::CallShape;
using internal::CallTable;

constexpr std::size_t shapes_shown = 15;

constexpr const char* never_loaded = R"(tilemul: no call arrived, because the library was never loaded.
  The program did not start, is statically linked, is set-user-ID, or is built for another architecture.
)";

constexpr const char* causes = R"( The program may
  - make no BLAS call: NumPy multiplies integers and float16 itself;
  - only call LAPACK, under --no-lapack;
  - find its routines with dlsym: give it the libraries in lib/tilemul;
  - have its BLAS linked statically, or compute with code of its own;
  - compute in a child that runs without LD_PRELOAD, or as another user.
)";

constexpr const char* too_many_shapes = R"(
There were too many shapes to keep, so the cheapest were dropped. Their calls count in "all others".
)";

double real(std::uint64_t count) { return static_cast<double>(count); }

using Totals = std::map<CallShape, Report::Row>;

void add(Totals& totals, const CallShape& shape, std::uint64_t calls, double nanoseconds, double flops) {
  Report::Row& total = totals[shape];
  total = {shape, total.calls + calls, total.seconds + 1e-9 * nanoseconds, total.flops + flops};
}

Totals totals_of(std::span<const CallTable::Row> rows) {
  Totals totals;
  for (const CallTable::Row& row : rows)
    if (row.calls != 0) add(totals, row.shape, row.calls, real(row.nanoseconds), real(row.flops));
  return totals;
}

// The short calls that came after the last sample of their shape count as its average one.
void add_last_calls(const CallTable& table, Totals& routines, Totals& shapes) {
  for (const CallTable::Row& row : table.shapes) {
    const double covered = real(row.covered), rest = real(row.calls) - covered;
    if (covered == 0 || rest <= 0) continue;
    const double nanoseconds = rest * std::min(real(row.nanoseconds) / covered, real(CallTable::short_nanoseconds));
    const double flops = rest * real(row.flops) / covered;
    add(routines, {.routine = row.shape.routine}, 0, nanoseconds, flops);
    add(shapes, row.shape, 0, nanoseconds, flops);
  }
}

std::vector<Report::Row> longest_first(const Totals& totals) {
  std::vector<Report::Row> rows;
  for (const auto& [shape, row] : totals) rows.push_back(row);
  std::ranges::sort(rows, std::greater(), &Report::Row::seconds);
  return rows;
}

/// NumPy calls sdot on two elements when it is imported.
bool has_only_numpys_trials(const Report& report) {
  return report.calls <= report.programs && std::ranges::all_of(report.routines, [](const Report::Row& row) {
           const std::string_view name = row.shape.routine.data();
           return name.find("cblas_sdot") != std::string_view::npos &&
                  row.flops == 4.0 * static_cast<double>(row.calls);
         });
}

/// Each library once, with a routine that it keeps if any process has found one.
std::vector<Report::Library> unreached_libraries(const CallTable& table) {
  std::map<std::string, Report::Library> by_path;
  for (const CallTable::Library& row : table.libraries) {
    if (!row.unreached) continue;
    Report::Library& library = by_path[row.path.data()];
    if (library.routine.empty()) library = {row.path.data(), row.caller.data(), row.routine.data()};
  }
  std::vector<Report::Library> libraries;
  libraries.reserve(by_path.size());
  for (const auto& [path, library] : by_path) libraries.push_back(library);
  return libraries;
}

void print_verdict(const Report& report) {
  if (report.all_arrived)
    std::fputs("\nVerdict: every BLAS and LAPACK call arrived, as far as the loaded libraries show.\n", stderr);
  if (report.unreached.empty()) return;
  std::fputs("\nVerdict: calls may have gone past tilemul, since these libraries were not reached.\n", stderr);
  for (const auto& [path, caller, routine] : report.unreached) {
    const std::string reason = routine.empty()
                                   ? "Nothing calls it by a name that tilemul has, but the program may use dlsym."
                                   : std::filesystem::path(caller).filename().string() + " is bound to its " + routine +
                                         ", and perhaps to more.";
    std::fprintf(stderr, "  %s\n    %s\n", std::filesystem::path(path).lexically_normal().c_str(), reason.c_str());
  }
}

void print_settings(const Settings& settings) {
  if (!settings.empty()) std::fputs("\ntilemul: --reproducible has set\n", stderr);
  for (const auto& [variable, value, reason] : settings) {
    const std::string setting = value ? variable + '=' + printable(*value) : "no " + variable;
    std::fprintf(stderr, "  %-30s  (%s)\n", setting.c_str(), reason.c_str());
  }
}

using Lines = std::vector<std::pair<std::string, Report::Row>>;

// The longest shapes, then the sum of the others.
Lines shape_lines(const Report& report) {
  Report::Row rest{.shape = {}, .calls = report.calls, .seconds = report.seconds, .flops = 0};
  for (const Report::Row& row : report.routines) rest.flops += row.flops;
  Lines lines;
  for (const Report::Row& row : std::span(report.shapes).first(std::min(shapes_shown, report.shapes.size()))) {
    lines.emplace_back(row.shape.text().data(), row);
    rest.calls -= row.calls;
    rest.seconds -= row.seconds;
    rest.flops -= row.flops;
  }
  // The operations of the reference LAPACK are not counted.
  if (std::ranges::any_of(report.routines, [](const Report::Row& row) { return row.flops == 0; })) rest.flops = 0;
  if (rest.calls != 0) lines.emplace_back("all others", rest);
  return lines;
}

void print_table(const char* title, const Lines& lines, int width, double total_seconds) {
  std::fprintf(stderr, "\n%-*s%10s%11s%7s%9s\n", width, title, "calls", "time", "share", "GFLOP/s");
  for (const auto& [label, row] : lines) {
    std::fprintf(stderr, "%-*s%10" PRIu64 "%11s%6.0f%%", width, label.c_str(), row.calls,
                 duration_text(row.seconds).c_str(), 100 * row.seconds / total_seconds);
    if (row.flops > 0) std::fprintf(stderr, "%9.1f", 1e-9 * row.flops / row.seconds);
    std::fputc('\n', stderr);
  }
}

void print_devices(const std::vector<Report::Device>& devices) {
  if (!devices.empty()) std::fputc('\n', stderr);
  for (const auto& [name, model, flops] : devices)
    std::fprintf(stderr, "%s (%s) was given %.4g GFLOP of products.\n", name.c_str(), model.c_str(), 1e-9 * flops);
}

}  // namespace

Report report_of(const CallTable& table, double wall_seconds) {
  Totals routines = totals_of(table.routines), shapes = totals_of(table.shapes);
  add_last_calls(table, routines, shapes);
  Report report{.wall_seconds = wall_seconds,
                .programs = table.programs,
                .shapes_dropped = table.overflowed,
                .routines = longest_first(routines),
                .shapes = longest_first(shapes)};
  for (const Report::Row& row : report.routines) {
    report.calls += row.calls;
    report.seconds += row.seconds;
  }
  for (const CallTable::Device& row : table.devices)
    if (row.flops != 0) report.devices.push_back({row.name.data(), row.model.data(), real(row.flops)});
  std::ranges::sort(report.devices, {}, &Report::Device::name);
  report.unreached = unreached_libraries(table);
  report.all_arrived =
      report.unreached.empty() && !table.libraries_overflowed && report.calls != 0 && !has_only_numpys_trials(report);
  return report;
}

void print(const Report& report) {
  print_settings(report.settings);
  if (report.calls == 0) {
    if (report.programs == 0) {
      std::fputs(never_loaded, stderr);
    } else {
      std::fprintf(stderr, "tilemul: no call arrived, although the library was loaded.%s", causes);
    }
    return print_verdict(report);
  }
  std::fprintf(stderr, "\ntilemul: %s took %s, %.0f%% of the program's %s\n", count_text(report.calls, "call").c_str(),
               duration_text(report.seconds).c_str(), 100 * report.seconds / report.wall_seconds,
               duration_text(report.wall_seconds).c_str());
  Lines routines;
  for (const Report::Row& row : report.routines) routines.emplace_back(row.shape.routine.data(), row);
  const Lines shapes = shape_lines(report);
  std::size_t width = std::tuple_size_v<decltype(CallShape::routine)>;
  for (const auto& line : shapes) width = std::max(width, line.first.size());
  print_table("routine", routines, static_cast<int>(width), report.seconds);
  print_table("shape (m x n x k)", shapes, static_cast<int>(width), report.seconds);
  if (report.shapes_dropped) std::fputs(too_many_shapes, stderr);
  print_devices(report.devices);
  if (has_only_numpys_trials(report))
    std::fprintf(stderr, "\nNo call arrived but the sdot with which NumPy tries its BLAS at import.%s", causes);
  print_verdict(report);
}

}  // namespace tilemul::cli
