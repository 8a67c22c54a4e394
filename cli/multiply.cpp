#include "multiply.hpp"

#include <unistd.h>

#include <cctype>
#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "common/stopwatch.hpp"
#include "files/blocks.hpp"
#include "files/matrix_reader.hpp"
#include "files/matrix_writer.hpp"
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

/// Calls `function` with zeros of the types that A and B are read as, and that their product is summed in.
void with_product_types(tilemul_type a, tilemul_type b, tilemul_type c, const auto& function) {
  if (c == TILEMUL_FLOAT16) return function(float{}, float{}, float{});
  if (c != TILEMUL_INT32) return with_blas_type(c, [&](auto zero) { function(zero, zero, zero); });
  with_type(a, [&]<class A>(A) {
    with_type(b, [&]<class B>(B) {
      if constexpr (detail::Mixed<A, B, std::int32_t>) function(A{}, B{}, std::int32_t{});
    });
  });
}

/// None for .npy.
std::optional<char> output_delimiter(const MultiplyOptions& options, bool has_npy_input) {
  const std::string extension = std::filesystem::path(options.output).extension();
  std::string format = options.format.empty() && !extension.empty() ? extension.substr(1) : options.format;
  for (char& c : format) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (format == "npy") return std::nullopt;
  if (format == "csv") return ',';
  if (format == "tsv") return '\t';
  if (format == "txt") return ' ';
  return has_npy_input && !is_standard_output(options.output) ? std::nullopt : std::optional(',');
}

}  // namespace

int multiply(const MultiplyOptions& options) {
  if (options.mpi) return multiply_on_ranks(options);
  if (options.a == "-" && options.b == "-") throw std::runtime_error("only one of A and B can be the standard input");
  const MatrixReader a(options.a, options.text[0]);
  const MatrixReader b(options.b, options.text[1]);
  for (const MatrixReader* input : {&a, &b})
    for (const std::string& note : input->notes()) fmt::print(stderr, "tilemul: {}: {}\n", input->name(), note);

  const Layout layout = product_layout(a, b);
  if (layout.type != TILEMUL_INT32 && options.zero_points != std::array<Index, 2>{})
    throw std::runtime_error("--zero-point needs integers in both A and B");
  MatrixWriter c(options.output, output_delimiter(options, a.is_npy() || b.is_npy()), layout);
  const StoredMatrix left = a.as_left();
  const StoredMatrix right = b.as_right();
  Progress progress(options.progress, (files::is_complex(layout.type) ? 8 : 2) * static_cast<double>(left.columns()) *
                                          static_cast<double>(left.rows() * right.columns()));
  with_product_types(left.type(), right.type(), layout.type, [&]<class A, class B, class T>(A, B, T) {
    const auto emit = [&](const T* sums, Index count) {
      if constexpr (std::same_as<T, float>)
        if (layout.type == TILEMUL_FLOAT16) return c.append(std::vector<Float16>(sums, sums + count).data(), count);
      c.append(sums, count);
    };
    multiply_in_blocks<A, B, T>(left, right, options.zero_points, options.memory_mib << 20,
                                {.threads = options.threads}, emit, [&](double share) { progress.advance(share); });
  });
  c.commit();
  return 0;
}

}  // namespace tilemul::cli
