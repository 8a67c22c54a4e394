// Layers of neural networks against oneDNN and ggml, each with its weights packed ahead. They take turns on the same
// operands, and every result is checked. See docs/internals/benchmarks.md.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/mean.hpp"
#include "bench/operand.hpp"
#include "inference/ggml.hpp"
#include "inference/onednn.hpp"
#include "inference/turns.hpp"
#include "tilemul/inference.hpp"

namespace tilemul::cli {
namespace {

using Tag = OneDnn::Tag;
using Type = OneDnn::Type;

struct Layer {
  Index inputs, outputs;

  std::string name() const { return std::to_string(inputs) + "x" + std::to_string(outputs); }
};

// GPT-2's four, the first feed-forward layer of a Llama of 1.1 billion weights, and a projection of one of 7 billion.
constexpr std::array<Layer, 6> layers{{{768, 768}, {768, 2304}, {768, 3072}, {3072, 768}, {2048, 5632}, {4096, 4096}}};

struct Filter {
  Index side, channels, outputs, taps, stride;  ///< images and filters are square

  std::string name() const {
    return std::to_string(channels) + "x" + std::to_string(outputs) + "@" + std::to_string(side) + ":" +
           std::to_string(taps) + "/" + std::to_string(stride);
  }
};

// Every distinct convolution of ResNet-18.
constexpr std::array<Filter, 11> filters{{{224, 3, 64, 7, 2},
                                          {56, 64, 64, 3, 1},
                                          {56, 64, 128, 3, 2},
                                          {56, 64, 128, 1, 2},
                                          {28, 128, 128, 3, 1},
                                          {28, 128, 256, 3, 2},
                                          {28, 128, 256, 1, 2},
                                          {14, 256, 256, 3, 1},
                                          {14, 256, 512, 3, 2},
                                          {14, 256, 512, 1, 2},
                                          {7, 512, 512, 3, 1}}};

struct Selection {
  std::vector<std::string> sections = {"fp32", "int8", "int7", "int4", "conv", "memory"};
  std::vector<std::string> shapes;
  std::vector<Index> rows = {1, 4, 16, 512};
  std::vector<int> threads = {1, 2};
  Index images = 1;
  double seconds = 0.2;

  bool takes(const std::string& shape) const {
    return shapes.empty() || std::ranges::any_of(shapes, [&](const auto& start) { return shape.starts_with(start); });
  }
};

/// Uniform in [low, high), and rounded down if T is an integer.
template <class T>
Matrix<T> random_matrix(Index rows, Index columns, double low = -1, double high = 1) {
  Matrix<T> matrix(rows, columns);
  std::generate_n(matrix.data(), rows * columns, [&] {
    const double value = low + (high - low) * (random_real() + 1) / 2;
    return static_cast<T>(std::is_integral_v<T> ? std::floor(value) : value);
  });
  return matrix;
}

template <class T>
OneDnn::Tensor for_onednn(const Matrix<T>& matrix) {
  const Type type = std::same_as<T, float>          ? Type::f32
                    : std::same_as<T, std::int32_t> ? Type::s32
                    : std::same_as<T, std::int8_t>  ? Type::s8
                                                    : Type::u8;
  return {{{matrix.rows(), matrix.columns()}, type, Tag::ab}, matrix.data()};
}

/// How far some elements of Y are from `expected(i, j)`, relative to their size. They meet every row and column.
template <class T>
double error_of(const View<T>& y, const auto& expected) {
  double errors = 0, values = 0;
  for (Index sample = 0; sample < std::max(y.rows(), y.columns()); ++sample) {
    const Index i = sample % y.rows(), j = sample % y.columns();
    const double value = expected(i, j);
    errors += std::pow(y(i, j) - value, 2);
    values += value * value;
  }
  return std::sqrt(errors / values);
}

template <class X, class W, class Y>
double error_of(const Matrix<X>& x, const Matrix<W>& w, const View<Y>& y) {
  return error_of(y, [&](Index i, Index j) {
    double sum = 0;
    for (Index p = 0; p < x.columns(); ++p) sum += static_cast<double>(x(i, p)) * w(j, p);
    return sum;
  });
}

// The errors that are allowed: rounding in float32, and that of activations with 255 levels.
constexpr double rounding = 1e-5, quantisation = 1e-2;

void require(bool holds, const std::string& whose) {
  if (!holds) throw std::runtime_error(whose + " result is wrong");
}

/// Prints a line for each case, and geometric means at the end.
class Table {
 public:
  explicit Table(const Selection& selection) : selection_(selection) {}

  /// Calls `race(rows, threads)` for each selected pair.
  void for_each_case(const std::vector<Index>& row_counts, const auto& race) const {
    for (const Index rows : row_counts)
      for (const int threads : selection_.threads) {
        omp_set_num_threads(threads);
        race(rows, threads);
      }
  }

  struct Case {
    std::string section, shape;
    Index rows;
    int threads;
    double operations;
  };

  /// The first contender is ours, and it is set against the fastest of the others.
  void race(const Case& label, const std::vector<Contender>& contenders, const std::vector<std::string>& peers) {
    const std::vector<double> seconds = take_turns(contenders, selection_.seconds);
    const auto best = std::min_element(seconds.begin() + 1, seconds.end());
    add(label, seconds[0], *best, peers[best - seconds.begin() - 1]);
  }

  void add(const Case& label, double ours, double theirs, const std::string& peer) {
    std::printf("%-22s %-16s %4ld %7d %9.1f %9.1f %6.2f  %s\n", label.section.c_str(), label.shape.c_str(), label.rows,
                label.threads, 1e-9 * label.operations / ours, 1e-9 * label.operations / theirs, theirs / ours,
                peer.c_str());
    std::fflush(stdout);
    for (const std::string& part :
         {std::string("all"), "threads " + std::to_string(label.threads), "rows " + std::to_string(label.rows)})
      ratios_[label.section][part].push_back(theirs / ours);
  }

  void print_means() const {
    std::printf("\nGeometric means of the ratios\n");
    for (const auto& [section, parts] : ratios_) {
      std::printf("%-22s", section.c_str());
      for (const auto& [part, ratios] : parts) std::printf(" %s: %.2f,", part.c_str(), geometric_mean(ratios));
      std::printf(" worst: %.2f\n", std::ranges::min(parts.at("all")));
    }
  }

 private:
  const Selection& selection_;
  std::map<std::string, std::map<std::string, std::vector<double>>> ratios_;
};

double operations(const Layer& layer, Index rows) { return 2.0 * rows * layer.inputs * layer.outputs; }

/// Against the faster of oneDNN's two primitives. If only one is exact, against that; if neither is, the case is
/// counted apart. Without VNNI, oneDNN adds pairs of 8-bit products in 16 bits, which saturate.
template <class X, class Y, class W>
void race_onednn(Table& table, const Selection& selection, const std::string& section, const Layer& layer,
                 const Matrix<W>& w) {
  constexpr bool integers = std::is_integral_v<Y>;
  constexpr double tolerance = integers ? 0 : rounding;
  const Weights weights = pack(w.view());
  table.for_each_case(selection.rows, [&](Index rows, int threads) {
    const auto x = random_matrix<X>(rows, layer.inputs, integers ? 0 : -1, integers ? 256 : 1);
    Matrix<Y> y(rows, layer.outputs);
    const auto ours = [&] { linear(x.view(), weights, y.view(), {}, {.threads = threads}); };
    ours();
    require(error_of(x, w, y.view()) <= tolerance, "tilemul's");

    std::array<std::vector<Contender>, 2> contenders = {{{{ours}}, {{ours}}}};  // beside inexact and exact peers
    std::array<std::vector<std::string>, 2> peers;
    for (const auto make : {OneDnn::matmul, OneDnn::inner_product}) {
      OneDnn peer = make(for_onednn(x), for_onednn(w), for_onednn(y));
      peer();
      peer.fetch_result();
      const bool exact = error_of(x, w, y.view()) <= tolerance;
      require(exact || integers, "oneDNN's");
      contenders[exact].push_back({peer, true});
      peers[exact].push_back(peer.implementation());
    }
    const bool exact = !peers[1].empty();
    table.race({section + (exact ? "" : " (oneDNN inexact)"), layer.name(), rows, threads, operations(layer, rows)},
               contenders[exact], peers[exact]);
  });
}

/// Both sides have 4-bit weights with a scale for each 32, and quantise the activations to 8 bits in every call.
void race_ggml(Table& table, const Selection& selection, const Layer& layer) {
  const auto w = random_matrix<float>(layer.outputs, layer.inputs);
  const Weights weights = pack(w.view(), {.type = TILEMUL_INT4, .group_size = 32});
  const GgmlLayer peer_layer(w);
  const Matrix<float> our_values = weights.unpack(), their_values = peer_layer.unpack();
  table.for_each_case(selection.rows, [&](Index rows, int threads) {
    const auto x = random_matrix<float>(rows, layer.inputs);
    Matrix<float> y(rows, layer.outputs);
    const auto ours = [&] { linear(x.view(), weights, y.view(), {}, {threads, Arithmetic::int8_activations}); };
    GgmlLayer::Product theirs(peer_layer, x, threads);
    ours();
    theirs();
    require(error_of(x, our_values, y.view()) <= quantisation, "tilemul's");
    require(error_of(x, their_values, theirs.result()) <= quantisation, "ggml's");
    table.race({"int4", layer.name(), rows, threads, operations(layer, rows)}, {{ours}, {std::ref(theirs), true}},
               {peer_layer.layout()});
  });
}

/// We work on NHWC, and oneDNN on the layouts that it chooses; its conversions are not timed.
void race_convolution(Table& table, const Selection& selection, const Filter& filter) {
  const Index side = filter.side, channels = filter.channels, outputs = filter.outputs, taps = filter.taps;
  const Index stride = filter.stride, padding = taps / 2, out = (side + 2 * padding - taps) / stride + 1;
  const auto w = random_matrix<float>(outputs, taps * taps * channels);
  const Weights weights = pack_filters(nhwc(w.data(), outputs, taps, taps, channels));
  table.for_each_case({selection.images}, [&](Index images, int threads) {
    const auto x = random_matrix<float>(images * side * side, channels);
    Matrix<float> y(images * out * out, outputs);
    const auto expected = [&](Index pixel, Index output) {
      double sum = 0;
      for (Index tap = 0; tap < taps * taps; ++tap) {
        const Index i = pixel / out % out * stride + tap / taps - padding,
                    j = pixel % out * stride + tap % taps - padding;
        if (std::min(i, j) < 0 || std::max(i, j) >= side) continue;
        for (Index c = 0; c < channels; ++c)
          sum += double{x((pixel / (out * out) * side + i) * side + j, c)} * w(output, tap * channels + c);
      }
      return sum;
    };
    const auto ours = [&] {
      conv2d(nhwc(x.data(), images, side, side, channels), weights, nhwc(y.data(), images, out, out, outputs),
             {.stride = {stride, stride}, .padding = {padding, padding}}, {.threads = threads});
    };
    ours();
    require(error_of(y.view(), expected) <= rounding, "tilemul's");
    OneDnn theirs =
        OneDnn::convolution({{{images, channels, side, side}, Type::f32, Tag::nhwc}, x.data()},
                            {{{outputs, channels, taps, taps}, Type::f32, Tag::ohwi}, w.data()},
                            {{{images, outputs, out, out}, Type::f32, Tag::nhwc}, y.data()}, stride, padding);
    theirs();
    theirs.fetch_result();
    require(error_of(y.view(), expected) <= rounding, "oneDNN's");
    table.race({"conv", filter.name(), images, threads, operations({w.columns(), outputs}, y.rows())},
               {{ours}, {theirs, true}}, {theirs.implementation()});
  });
}

/// One row through a stack of layers that no cache holds, in each narrow format against our own float32.
void race_memory(Table& table, const Selection& selection) {
  struct Format {
    const char* name;
    tilemul_type type;
    Index group_size = 0;
    Arithmetic arithmetic = Arithmetic::native;
  };
  constexpr std::array<Format, 7> formats{{{"fp32", TILEMUL_FLOAT32},
                                           {"fp16", TILEMUL_FLOAT16},
                                           {"bf16", TILEMUL_BFLOAT16},
                                           {"int8", TILEMUL_INT8, 128},
                                           {"int8, int8 X", TILEMUL_INT8, 128, Arithmetic::int8_activations},
                                           {"int4", TILEMUL_INT4, 32},
                                           {"int4, int8 X", TILEMUL_INT4, 32, Arithmetic::int8_activations}}};
  const Layer layer = layers.back();
  const auto w = random_matrix<float>(layer.outputs, layer.inputs), x = random_matrix<float>(1, layer.inputs);
  Matrix<float> y(1, layer.outputs);
  const Index stack_bytes = 4 * std::max<Index>(info().l3_bytes, 32 << 20);

  int thread_limit = 1;
  std::array<std::vector<Weights>, formats.size()> stacks;
  std::vector<Contender> contenders;
  for (std::size_t f = 0; f < formats.size(); ++f) {
    for (Index bytes = 0; bytes < stack_bytes; bytes += stacks[f].back().describe().bytes)
      stacks[f].push_back(pack(w.view(), {.type = formats[f].type, .group_size = formats[f].group_size}));
    contenders.push_back({[&, f] {
      for (const Weights& weights : stacks[f])
        linear(x.view(), weights, y.view(), {}, {thread_limit, formats[f].arithmetic});
    }});
    contenders.back().call();
    const double tolerance = formats[f].arithmetic == Arithmetic::native ? rounding : quantisation;
    require(error_of(x, stacks[f].back().unpack(), y.view()) <= tolerance, "tilemul's");
  }
  table.for_each_case({1}, [&](Index rows, int threads) {
    thread_limit = threads;
    const std::vector<double> seconds = take_turns(contenders, 2 * formats.size() * selection.seconds);
    const auto per_layer = [&](std::size_t f) { return seconds[f] / static_cast<double>(stacks[f].size()); };
    for (std::size_t f = 1; f < formats.size(); ++f)
      table.add({std::string("memory: ") + formats[f].name, layer.name(), rows, threads, operations(layer, rows)},
                per_layer(f), per_layer(0), "tilemul's fp32");
  });
}

void race_section(Table& table, const Selection& selection, const std::string& section) {
  if (section == "memory") return race_memory(table, selection);
  if (section == "conv") {
    for (const Filter& filter : filters)
      if (selection.takes(filter.name())) race_convolution(table, selection, filter);
    return;
  }
  for (const Layer& layer : layers) {
    if (!selection.takes(layer.name())) continue;
    if (section == "int4") {
      race_ggml(table, selection, layer);
    } else if (section == "fp32") {
      race_onednn<float, float>(table, selection, section, layer, random_matrix<float>(layer.outputs, layer.inputs));
    } else {
      const double limit = section == "int8" ? 128 : 64;
      race_onednn<std::uint8_t, std::int32_t>(table, selection, section, layer,
                                              random_matrix<std::int8_t>(layer.outputs, layer.inputs, -limit, limit));
    }
  }
}

}  // namespace
}  // namespace tilemul::cli

int main(int argc, char** argv) try {
  using namespace tilemul::cli;
  Selection selection;
  CLI::App app("Races tilemul's layers against oneDNN and ggml");
  app.option_defaults()->delimiter(',')->always_capture_default();
  app.add_option("sections", selection.sections, "int7 is int8 with weights from -64 to 63")
      ->check(CLI::IsMember(Selection().sections));
  app.add_option("--shapes", selection.shapes, "Only the shapes whose names start so");
  app.add_option("--rows", selection.rows, "Of a linear layer's input")->check(CLI::PositiveNumber);
  app.add_option("--images", selection.images, "Of a convolution's input")->check(CLI::PositiveNumber);
  app.add_option("--threads", selection.threads)->check(CLI::PositiveNumber);
  app.add_option("--seconds", selection.seconds, "For each case")->check(CLI::NonNegativeNumber);
  CLI11_PARSE(app, argc, argv);

  const dnnl::version_t& onednn = *dnnl::version();
  std::printf("tilemul on %s, oneDNN %d.%d.%d, ggml %s with%s\n", tilemul::info().isa, onednn.major, onednn.minor,
              onednn.patch, ggml_version(), GgmlLayer::features().c_str());
  std::printf("Linear layers are inputs x outputs; convolutions are channels x outputs @ side : taps / stride\n\n");
  std::printf("%-22s %-16s rows threads   tilemul      peer  ratio  (GFLOP/s or GOP/s)\n", "section", "shape");
  Table table(selection);
  for (const std::string& section : selection.sections) race_section(table, selection, section);
  table.print_means();
} catch (const std::exception& error) {
  std::fprintf(stderr, "race_inference: %s\n", error.what());
  return 1;
}
