#include "check.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "check/record.hpp"
#include "check/trial.hpp"
#include "common/message.hpp"
#include "common/status.hpp"
#include "common/units.hpp"
#include "files/output_file.hpp"
#include "info.hpp"
#include "json.hpp"

namespace tilemul::cli {
namespace {

using Kind = CallDifference::Kind;

std::vector<Variation> variations(const RunOptions& options) {
  const Installation here = installation();
  std::vector<Variation> all = {{"unchanged"}};
  for (const int threads : {1, 2, 3}) {
    if (threads > 1 && threads == threads_of(options)) continue;  // the run on one also has only one CPU
    Settings settings = on_threads(threads);
    settings.push_back({"TILEMUL_NUM_THREADS", std::to_string(threads), ""});
    all.push_back({"on " + count_text(threads, "thread"), Variation::Kind::threads, threads, settings});
  }
  // The portable kernels would take far too long, and `tilemul selftest` compares them.
  Settings settings = on_oldest_cpu();
  for (const char* isa : {"avx2", "vsx", "neon"})
    if (std::ranges::count(here.supported_isas, isa) != 0) settings.push_back({"TILEMUL_ISA", isa, ""});
  all.push_back({"with an older CPU's settings", Variation::Kind::cpu, 0, settings});
  return all;
}

/// How one run differs from another.
struct Difference {
  std::optional<CallDifference> call;
  std::string outputs;
  std::string failure{};

  bool exists() const { return call || !outputs.empty() || !failure.empty(); }
};

Difference compare(const std::optional<CallDifference>& call, const std::vector<Output>& outputs, const Trial& later) {
  Difference difference{call, ""};
  if (!later.failure.empty()) difference.failure = "  The program " + printable(later.failure) + ".\n" + later.errors;
  for (std::size_t i = 0; i < later.outputs.size() && later.failure.empty(); ++i)
    if (const std::string text = describe_difference(outputs[i], later.outputs[i]); !text.empty())
      difference.outputs += "  " + text + '\n';
  return difference;
}

std::string describe(const CallDifference& difference) {
  const auto& [kind, span, other_shape] = difference;
  const std::string number = std::to_string(span.first + 1), shape = printable(span.shape);
  const std::string call = span.count == 1 ? "call " + number + ", " + shape
                                           : "calls " + number + " to " + std::to_string(span.first + span.count) +
                                                 ", which begin with " + shape;
  if (kind == Kind::results) return "The operands agree, but the results differ, in " + call + '.';
  if (kind == Kind::missing) return "Only the first run makes " + call + '.';
  const std::string cause = "\n  So the cause lies in the program, before that.";
  if (kind == Kind::operands) return "The operands first differ in " + call + '.' + cause;
  if (other_shape.empty()) return "Only this run makes " + call + '.' + cause;
  return "The runs part at " + call + ", where the first run has " + printable(other_shape) + '.' + cause;
}

std::string describe(const Difference& difference) {
  if (!difference.exists()) return "";
  const char* same_calls = difference.failure.empty() ? "  All calls agree.\n" : "";
  return (difference.call ? "  " + describe(*difference.call) + '\n' : same_calls) + difference.outputs +
         difference.failure;
}

std::string remedy(const Difference& difference, const Variation& variation, bool reproducible) {
  if (!difference.failure.empty()) return "";
  if (difference.call && difference.call->kind == Kind::results)
    return "Unless that is LAPACK with another lwork, tilemul or the hardware is at fault. Run `tilemul selftest`.";
  if (variation.kind == Variation::Kind::threads)
    return reproducible ? "The program starts threads of its own, or reads their number. Give it a fixed one."
                        : "The program's own sums probably depend on its OpenMP threads. Add --reproducible.";
  if (variation.kind == Variation::Kind::cpu)
    return reproducible
               ? "The program probably reads tilemul's instruction set, or multiplies on a matrix engine."
               : "The program's libm, NumPy or PyTorch probably picks its code by the CPU. Add --reproducible.";
  return std::string(difference.call ? "" : "If that is a time or a date, give its pattern to --ignore.\n  ") +
         "Look for a random number without a seed, or for threads that add in the order in which they finish." +
         (reproducible ? "" : "\n  --reproducible fixes the order of OpenMP's sums, and of Python's sets.");
}

/// Late calls share their digests. Two more runs give those of one span a digest each.
void look_closer(Runner& runner, const Variation& variation, std::optional<CallDifference>& difference) {
  if (!difference || difference->span.count == 1) return;
  const std::uint64_t start = difference->span.first;
  const Trial first = runner.run({}, "the first run again, to find the call", start);
  const Trial later = runner.run(variation, variation.name + " again, to find the call", start);
  if (const auto closer = first_difference(first.calls, later.calls)) difference = closer;
}

std::string verdict_of(const Record& record) {
  std::string text;
  for (const auto& [variation, difference] : record.runs)
    if (!difference.empty()) text += "Run " + variation + ", the program differs.\n" + difference + '\n';
  if (!record.agreed()) return text.substr(0, text.size() - 1);
  text = record.options.against.empty() ? "All " + std::to_string(record.runs.size() + 1) + " runs agree.\n"
                                        : "This run agrees with the record.\n";
  if (record.calls.count == 0) text += "No call arrived, so only the outputs were compared.\n";
  return text + '\n' + to_text(record);
}

void vary(Runner& runner, const std::vector<Variation>& all, const Trial& first, Record& record) {
  for (const Variation& variation : all) {
    const std::string number = std::to_string(record.runs.size() + 2) + " of " + std::to_string(all.size() + 1);
    const Trial later = runner.run(variation, "run " + number + ", " + variation.name);
    Difference difference = compare(first_difference(first.calls, later.calls), first.outputs, later);
    if (difference.failure.empty()) look_closer(runner, variation, difference.call);
    std::string text = describe(difference);
    if (const std::string advice = remedy(difference, variation, record.options.run.reproducible);
        !text.empty() && !advice.empty())
      text += "  " + advice + '\n';
    record.runs.push_back({variation.name, text});
    if (difference.exists() && variation.kind == Variation::Kind::none) return;  // further runs could tell nothing
  }
}

std::string compare_with(const Record& earlier, const Record& record, const Trial& trial) {
  std::string text = describe(compare(first_difference(earlier.calls, record.calls), earlier.outputs, trial));
  if (text.empty()) return text;
  if (record.calls.threads > 1 && record.calls.digest != earlier.calls.digest)
    text += "  Several threads made the calls, in an order that may vary, so those that differ may come later.\n";
  const auto note = [&](const char* what, const std::string& there, const std::string& here) {
    if (there != here) text += "  The record has " + (what + printable(there)) + ", and this run has " + here + ".\n";
  };
  note("tilemul ", earlier.machine.tilemul, record.machine.tilemul);
  note("LAPACK ", earlier.machine.lapack, record.machine.lapack);
  note("glibc ", earlier.machine.glibc, record.machine.glibc);
  note("the architecture ", earlier.machine.architecture, record.machine.architecture);
  return text + "  Compare the program's inputs, and the versions of its packages.\n" +
         (record.options.run.reproducible ? "" : "  A record that is made with --reproducible holds on more CPUs.\n");
}

/// The record says what to run and compare. The command line may name another program, and options that keep the bits.
CheckOptions repeating(const Record& record, CheckOptions options) {
  const RunOptions& run = record.options.run;
  if (options.run.program.empty()) options.run.program = run.program;
  options.run.reproducible = options.run.reproducible || run.reproducible;
  options.run.batch_invariant = options.run.batch_invariant || run.batch_invariant;
  options.run.fast = options.run.fast || run.fast;
  options.run.lapack = options.run.lapack && run.lapack;
  if (options.run.lapack_library.empty()) options.run.lapack_library = run.lapack_library;
  if (options.run.integer_bits == 0) options.run.integer_bits = run.integer_bits;
  options.outputs = record.options.outputs;
  options.ignored = record.options.ignored;
  return options;
}

std::filesystem::path resolved(const std::string& path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
}

void save(const std::string& path, const std::string& text) {
  if (path.empty()) return;
  files::OutputFile file(path);
  file.write(text);
  file.commit();
}

}  // namespace

int check(const CheckOptions& given) {
  const std::optional<Record> earlier =
      given.against.empty() ? std::nullopt : std::optional(read_record(given.against));
  const CheckOptions options = earlier ? repeating(*earlier, given) : given;
  if (options.run.program.empty())
    throw std::runtime_error("check: name a program, as in: tilemul check -- python3 fit.py");
  for (const std::string& path : {options.record_file, options.run.report_file})
    if (!path.empty()) const files::OutputFile trial(path);  // fail now, not after hours

  for (const std::string& path : options.outputs)
    for (const std::string& own : {options.record_file, options.run.report_file})
      if (!own.empty() && resolved(own) == resolved(path))
        throw std::runtime_error("check: the program writes " + path + ", so choose another file for the record");

  Runner runner(options);
  const std::vector<Variation> all = variations(options.run);
  const Trial first = runner.run(
      {}, earlier ? "running " + printable(options.run.program.front()) : "run 1 of " + std::to_string(all.size() + 1));
  if (!first.failure.empty()) {
    print_message("check: the program " + first.failure);
    std::fputs(first.errors.c_str(), stderr);
    return refused;
  }
  Record record = record_of(options, first);
  Report report = first.report;
  report.settings = record.settings;
  if (options.run.report) print(report);
  save(options.run.report_file, to_json(report) + '\n');

  if (earlier) {
    record.runs.push_back({"against the record", compare_with(*earlier, record, first)});
  } else {
    vary(runner, all, first, record);
  }
  std::fputs((options.json ? to_json(record) : verdict_of(record)).c_str(), stdout);
  if (record.agreed()) save(options.record_file, to_json(record));
  return record.agreed() ? 0 : 1;
}

}  // namespace tilemul::cli
