#include "multiply.hpp"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "common/message.hpp"
#include "common/stopwatch.hpp"
#include "files/blocks.hpp"
#include "files/matrix_reader.hpp"
#include "files/matrix_writer.hpp"
#include "files/number.hpp"
#include "files/signals.hpp"
#include "ranks.hpp"

namespace tilemul::cli {
namespace {

using namespace files;

/// One line that a terminal redraws, or a line now and then in a log.
class Progress {
 public:
  Progress(std::optional<bool> wanted, double flops)
      : flops_(flops), silent_(wanted == false), next_(wanted ? 0 : interval_) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_ && terminal_) std::fputc('\n', stderr);
  }

  void advance(double share) {
    const double seconds = watch_.seconds();
    const bool last = share > 1 - 1e-9;
    if (silent_ || (seconds < next_ && !(shown_ && last))) return;
    const std::string line = fmt::format("tilemul: {:3.0f}%, {:.1f} GFLOP/s, {:.0f} s left", 100 * share,
                                         flops_ * share / seconds / 1e9, last ? 0 : seconds / share - seconds);
    std::fprintf(stderr, terminal_ ? "\r%-60s" : "%s\n", line.c_str());
    shown_ = true;
    next_ = seconds + interval_;
  }

 private:
  const Stopwatch watch_{};
  const bool terminal_ = isatty(STDERR_FILENO) != 0;
  const double interval_ = terminal_ ? 0.5 : 5;  // seconds
  const double flops_;
  const bool silent_;
  double next_;
  bool shown_ = false;
};

Format output_format(const MultiplyOptions& options, bool has_npy_input) {
  const std::string extension = std::filesystem::path(options.output).extension();
  const std::string name = options.format.empty() && !extension.empty() ? extension.substr(1) : options.format;
  if (const auto format = format_names.find(lower_case(name)); format != format_names.end()) return format->second;
  return has_npy_input && !is_standard_output(options.output) ? Format::npy : Format::csv;
}

}  // namespace

int multiply(const MultiplyOptions& options) {
  unsetenv("TILEMUL_FAST");  // or the bits would depend on the blocks
  if (options.mpi) return multiply_on_ranks(options);
  if (options.a == "-" && options.b == "-") throw std::runtime_error("only one of A and B can be the standard input");
  handle_fatal_signals();
  const MatrixReader a(options.a, options.text[0]);
  const MatrixReader b(options.b, options.text[1]);
  for (const MatrixReader* input : {&a, &b})
    for (const std::string& note : input->notes()) print_message(input->name() + ": " + note);

  const Format format = output_format(options, a.is_npy() || b.is_npy());
  Layout layout = product_layout(a, b, options.integers);
  if (is_integer(layout.type) && format != Format::npy) layout.type = int64_type;  // text holds any sum
  MatrixWriter c(options.output, format, layout);
  const StoredProduct product{.a = a.as_left(),
                              .b = b.as_right(),
                              .type = layout.type,
                              .zero_points = options.integers.zero_points,
                              .memory_bytes = options.memory_mib << 20,
                              .options = {.threads = options.threads}};
  const Index m = product.a.rows(), n = product.b.columns(), k = product.a.columns();
  Progress progress(options.progress,
                    (files::is_complex(layout.type) ? 8 : 2) * static_cast<double>(k) * static_cast<double>(m * n));
  const auto append = [&](const void* elements, Index count) { c.append(elements, count); };
  multiply_in_blocks(product, {0, m}, append, [&](double share) {
    a.require_unchanged();
    b.require_unchanged();
    progress.advance(share);
  });
  c.commit();
  return 0;
}

}  // namespace tilemul::cli
