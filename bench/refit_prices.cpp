// Fits the planner's prices to this machine. It times every plan of some random products, and then moves each price in
// turn, so that the planner chooses fast plans and predicts their times. Products that the fit has not seen judge it.
#include <fmt/format.h>
#include <getopt.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <fstream>
#include <random>
#include <regex>
#include <sstream>
#include <utility>
#include <vector>

#include "cpu/gemm/gemm.hpp"
#include "cpu/gemm/prices.hpp"
#include "cpu/roofline.hpp"
#include "runtime/clock.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal::cpu {
namespace {

using Values = std::array<double, sizeof(Prices) / sizeof(double)>;

constexpr Index operand_bytes = Index{48} << 20;
constexpr double most_cycles = 2e7;  // of a product; longer ones leave the planner little to decide
constexpr int rounds = 5;

struct Trial {
  Problem problem;
  std::vector<Plan> plans;
  std::vector<double> cycles;  // as measured; seconds, until the clock is known

  Problem oriented(const Plan& plan) const { return plan.transposed ? problem.transposed() : problem; }
};

/// Of any type, layout, alignment and structure, with sides that are log-uniform. Now and then one is very long.
class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  Problem next(int threads) {
    for (;;) {
      const auto type = static_cast<Type>(random_() % blas_type_count);
      const bool triangle = one_in(8), symmetric = !triangle && one_in(12), update = one_in(2);
      const Index m = side(), n = triangle ? m : side(), k = symmetric ? m : side();
      if ((std::max({m * k, k * n, m * n}) + 8 * std::max({m, n, k})) * size_of(type) > operand_bytes ||
          skips_planner(type, m, n, k))
        continue;
      Matrix a = operand(0, type, m, k, one_in(2), update), c = operand(2, type, m, n, false, update);
      if (symmetric) a = a.with(Structure::symmetric, one_in(2));
      if (triangle) c = c.with(Structure::symmetric, one_in(2));
      const Problem problem = normalised(
          problem_of(update ? -1 : 1, a, operand(1, type, k, n, one_in(2), update), update ? 1 : 0, c, threads));
      if (make_plan(problem, this_machine(type, 1)).cycles < most_cycles * threads) return problem;
    }
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }

  Index side() {
    const double bits = std::uniform_real_distribution<double>(1, one_in(10) ? 17.5 : 11.5)(random_);
    return std::lround(std::exp2(one_in(3) ? std::floor(bits) : bits));
  }

  Matrix operand(Index place, Type type, Index rows, Index columns, bool by_rows, bool inner) {
    if (by_rows) return operand(place, type, columns, rows, false, inner).transposed();
    Byte* data = as_bytes(memory_.data()) + place * (operand_bytes + 5 * cache_line);
    data += -reinterpret_cast<std::uintptr_t>(data) % cache_line + (inner ? size_of(type) : 0);
    return dense(type, rows, columns, data, (rows + (inner ? random_() % 7 : 0)) * size_of(type));
  }

  std::mt19937 random_;
  // This is an ordinary number in both precisions.
  std::vector<float> memory_ = std::vector<float>((3 * operand_bytes + page_bytes) / sizeof(float), 0.7F);
};

std::vector<double> predict(const Trial& trial, const Prices& prices) {
  Machine machine = this_machine(trial.problem.type, trial.problem.threads);
  machine.prices = &prices;
  std::vector<double> predicted;
  for (Plan plan : trial.plans) predicted.push_back(price(plan, trial.oriented(plan), machine));
  return predicted;
}

double seconds_of(const Problem& problem, const Plan& plan) {
  const auto run_for = [&](double seconds) {
    const double start = now();
    int calls = 0;
    do {
      multiply_planned(problem, plan);
      ++calls;
    } while (now() - start < seconds);
    return (now() - start) / calls;
  };
  run_for(plan.threads > 1 ? 3e-4 : 0);  // warms the caches, and wakes the workers
  return run_for(1e-4);
}

/// A shared machine changes speed, so plans are compared within each round, and the fastest round sets the scale.
Trial measure(const Problem& problem) {
  static std::vector<Plan> seen;
  seen.clear();
  Machine machine = this_machine(problem.type, problem.threads);
  machine.observe = [](const Plan& plan) { seen.push_back(plan); };
  make_plan(problem, machine);
  const std::vector<double> predicted = predict({problem, seen, {}}, fitted_prices);
  Trial trial{problem, {}, {}};
  for (std::size_t i = 0; i < seen.size(); ++i)
    if (predicted[i] < 3 * std::ranges::min(predicted)) trial.plans.push_back(seen[i]);

  std::vector<std::array<double, rounds>> shares(trial.plans.size());
  double least = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    double total = 0;
    for (std::size_t i = 0; i < shares.size(); ++i)
      total += shares[i][round] = seconds_of(trial.oriented(trial.plans[i]), trial.plans[i]);
    for (auto& share : shares) share[round] /= total;
    least = std::min(least, total);
  }
  for (auto& share : shares) {
    std::ranges::sort(share);
    trial.cycles.push_back(share[rounds / 2] * least);
  }
  return trial;
}

/// Means of logarithms.
struct Score {
  double regret = 0;  // of the chosen plan's time over the best one's
  double error = 0;   // of a prediction over the measurement
  double loss = 0;  // what the fit minimises: a regret whose choice is blurred, so that it has a slope, and some error
};

Score score(std::span<const Trial> trials, const Values& values) {
  constexpr double sharpness = 25, error_weight = 0.1;
  Score mean;
  const auto count = static_cast<double>(trials.size());
  for (const Trial& trial : trials) {
    const std::vector<double> predicted = predict(trial, std::bit_cast<Prices>(values));
    const auto chosen = std::ranges::min_element(predicted) - predicted.begin();
    const double best = std::ranges::min(trial.cycles);
    double weights = 0, blurred = 0, error = 0;
    for (std::size_t i = 0; i < predicted.size(); ++i) {
      const double weight = std::pow(predicted[chosen] / predicted[i], sharpness);
      weights += weight;
      blurred += weight * (trial.cycles[i] / best - 1);
      error += std::abs(std::log(predicted[i] / trial.cycles[i])) / static_cast<double>(predicted.size());
    }
    mean.regret += std::log(trial.cycles[chosen] / best) / count;
    mean.error += error / count;
    mean.loss += (blurred / weights + error_weight * error) / count;
  }
  return mean;
}

/// A step must gain a little, so a price that few products depend on stays where it is.
Values fit(std::span<const Trial> trials, Values values) {
  constexpr double least_gain = 2e-5;
  double loss = score(trials, values).loss;
  for (const double step : {1.6, 1.6, 1.3, 1.3, 1.3, 1.12, 1.12, 1.12})
    for (double& value : values)
      for (const double factor : {step, 1 / step}) {
        const double before = std::exchange(value, value * factor);
        if (const double after = score(trials, values).loss; after < loss - least_gain) {
          loss = after;
          break;
        }
        value = before;
      }
  return values;
}

std::string with_prices(const std::string& header, const Values& values) {
  const std::regex declaration(R"((double \w+ = )[^;]+)");
  std::string text, rest = header;
  std::size_t count = 0;
  for (std::smatch match; std::regex_search(rest, match, declaration); rest = match.suffix(), ++count)
    if (count < values.size())
      text +=
          fmt::format("{}{}{:g}", match.prefix().str(), match.str(1), std::stod(fmt::format("{:.3g}", values[count])));
  if (count != values.size())
    throw std::runtime_error(
        fmt::format("the header declares {} prices, but this program was built with {}", count, values.size()));
  const auto [l1, l2, l3] = caches();
  return std::regex_replace(text + rest, std::regex("fitted with .*"),
                            fmt::format("fitted with {}, {} KiB of L1, {} KiB of L2 and {} KiB of L3.",
                                        tile_kernels(Type::float32).isa, l1 >> 10, l2 >> 10, l3 >> 10));
}

struct Options {
  int shapes = 2400, threads = thread_limit(), seed = 1;
  std::string header;
};

void refit(const Options& options) {
  const auto before = std::bit_cast<Values>(fitted_prices);
  std::stringstream header;
  if (!options.header.empty()) {
    if (!(header << std::ifstream(options.header).rdbuf())) throw std::runtime_error("cannot read " + options.header);
    with_prices(header.str(), before);  // fail now, not after the timing
  }

  Draw draw(options.seed);
  std::vector<Trial> trials;
  double flops = 0;
  for (int i = 0; i < options.shapes; ++i) {
    if (i % 100 == 0) flops = std::max(flops, measure_flops(Type::float32, 1));
    trials.push_back(measure(draw.next(i % 3 == 0 ? options.threads : 1)));
  }
  for (Trial& trial : trials)
    for (double& cycles : trial.cycles) cycles *= flops / (2 * rates::pipes * tile_kernels(Type::float32).lanes);
  const std::span unseen = std::span(trials).first(trials.size() / 4);
  const Values after = fit(std::span(trials).subspan(unseen.size()), before);
  fmt::print("On {} products that the fit has not seen:\n", unseen.size());
  const Score old = score(unseen, before), fitted = score(unseen, after);
  for (const auto& [name, result] : {std::pair("present", old), std::pair("fitted", fitted)})
    fmt::print("  the {} prices choose plans {:.1f}% slower than the best, and mispredict by {:.0f}%\n", name,
               100 * std::expm1(result.regret), 100 * std::expm1(result.error));
  if (options.header.empty()) return;
  if (fitted.regret >= old.regret)
    return fmt::print("The fit chooses no better, so {} stays as it is.\n", options.header);
  if (!(std::ofstream(options.header) << with_prices(header.str(), after)).flush())
    throw std::runtime_error("cannot write " + options.header);
  fmt::print("Wrote {}. Build tilemul again to use it.\n", options.header);
}

constexpr const char* usage = R"(usage: refit_prices [--shapes N] [--threads N] [--seed N] [--write HEADER]
Fits the planner's prices to this machine, which should be otherwise idle.
  --shapes N      how many random products to time, from 8 (default: 2400)
  --threads N     the threads for a third of them; the rest take one (default: all)
  --seed N        another seed gives other products
  --write HEADER  rewrites this src/cpu/gemm/prices.hpp, if the fitted prices choose better
)";

int number(const char* name, std::string_view text, int least) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < least)
    throw std::runtime_error(fmt::format("--{} is '{}', but must be a whole number from {}", name, text, least));
  return value;
}

int run(int argc, char** argv) {
  constexpr option known[] = {{"shapes", required_argument, nullptr, 'n'}, {"threads", required_argument, nullptr, 't'},
                              {"seed", required_argument, nullptr, 's'},   {"write", required_argument, nullptr, 'w'},
                              {"help", no_argument, nullptr, 'h'},         {}};
  Options options;
  int letter = 0;
  while ((letter = getopt_long(argc, argv, "", known, nullptr)) != -1 && letter != 'h' && letter != '?') {
    if (letter == 'n') options.shapes = number("shapes", optarg, 8);
    if (letter == 't') options.threads = number("threads", optarg, 1);
    if (letter == 's') options.seed = number("seed", optarg, 0);
    if (letter == 'w') options.header = optarg;
  }
  if (letter != -1 || optind != argc) {
    std::fputs(usage, letter == 'h' ? stdout : stderr);
    return letter == 'h' ? 0 : 2;
  }
  refit(options);
  return 0;
}

}  // namespace
}  // namespace tilemul::internal::cpu

int main(int argc, char** argv) try {
  return tilemul::internal::cpu::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "refit_prices: %s\n", error.what());
  return 2;
}
