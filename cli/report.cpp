#include "report.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <span>

#include "process.hpp"
#include "units.hpp"

namespace tilemul::cli {
namespace {

using runtime::CallTable;

constexpr std::size_t shapes_shown = 15;

constexpr const char* never_loaded = R"(tilemul: no call arrived, because the library was never loaded.
  The program did not start, is statically linked, is set-user-ID, or is built for another architecture.
)";

constexpr const char* never_called = R"(tilemul: no call arrived, although the library was loaded. The program may
  - make no BLAS product: NumPy multiplies integers and float16 itself, and dot products of vectors stay with its BLAS;
  - only factor by LU or Cholesky, which OpenBLAS and MKL do internally: try --lapack;
  - have its BLAS linked statically (PyTorch's wheels) or load it by hand (Julia), or use none (Eigen, JAX);
  - multiply in a child that runs without LD_PRELOAD, or as another user.
)";

std::vector<Report::Row> longest_first(std::span<const CallTable::Row> table) {
  std::vector<Report::Row> rows;
  for (const CallTable::Row& row : table)
    if (row.calls != 0)
      rows.push_back(
          {row.shape, row.calls, 1e-9 * static_cast<double>(row.nanoseconds), static_cast<double>(row.flops)});
  std::ranges::sort(rows, std::greater(), &Report::Row::seconds);
  return rows;
}

void print_heading(const char* title) {
  fmt::print(stderr, "\n{:<52}{:>10}{:>11}{:>7}{:>9}\n", title, "calls", "time", "share", "GFLOP/s");
}

void print_row(const std::string& label, const Report::Row& row, double total_seconds) {
  fmt::print(stderr, "{:<52}{:>10}{:>11}{:>6.0f}%{:>9.1f}\n", label, row.calls, duration_text(row.seconds),
             100 * row.seconds / total_seconds, 1e-9 * row.flops / row.seconds);
}

}  // namespace

CallRecorder::CallRecorder() : file_(require(memfd_create("tilemul-calls", MFD_CLOEXEC), "cannot make the report")) {
  require(ftruncate(file_, sizeof(CallTable)), "cannot make the report");
  void* memory = mmap(nullptr, sizeof(CallTable), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  table_ = static_cast<CallTable*>(memory);
  table_->signature = CallTable::signature_value;
}

CallRecorder::~CallRecorder() {
  munmap(table_, sizeof(CallTable));
  close(file_);
}

// A path through this process, since programs close the descriptors that they inherit.
std::string CallRecorder::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), file_); }

Report CallRecorder::report(double wall_seconds) const {
  Report report{.wall_seconds = wall_seconds,
                .programs = table_->programs,
                .routines = longest_first(table_->routines),
                .shapes = longest_first(table_->shapes)};
  for (const Report::Row& row : report.routines) {
    report.calls += row.calls;
    report.seconds += row.seconds;
  }
  return report;
}

void print(const Report& report) {
  if (report.calls == 0) return fmt::print(stderr, "{}", report.programs == 0 ? never_loaded : never_called);

  fmt::print(stderr, "\ntilemul: {} took {}, {:.0f}% of the program's {}\n", count_text(report.calls, "call"),
             duration_text(report.seconds), 100 * report.seconds / report.wall_seconds,
             duration_text(report.wall_seconds));
  print_heading("routine");
  for (const Report::Row& row : report.routines) print_row(row.shape.routine.data(), row, report.seconds);

  print_heading("shape (m x n x k)");
  Report::Row rest{.shape = {}, .calls = report.calls, .seconds = report.seconds, .flops = 0};
  for (const Report::Row& row : report.routines) rest.flops += row.flops;
  for (const Report::Row& row : std::span(report.shapes).first(std::min(shapes_shown, report.shapes.size()))) {
    const auto& [routine, flags, m, n, k, batch] = row.shape;
    const std::string batches = batch == 1 ? "" : fmt::format(", batch of {}", batch);
    print_row(fmt::format("{} {} {} x {} x {}{}", routine.data(), flags.data(), m, n, k, batches), row, report.seconds);
    rest.calls -= row.calls;
    rest.seconds -= row.seconds;
    rest.flops -= row.flops;
  }
  if (rest.calls != 0) print_row("all others", rest, report.seconds);
}

}  // namespace tilemul::cli
