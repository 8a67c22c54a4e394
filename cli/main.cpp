// The command line. Each subcommand is a struct of options and a function, in a file of its own.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bench.hpp"
#include "check.hpp"
#include "common/library.hpp"
#include "common/message.hpp"
#include "common/status.hpp"
#include "explain.hpp"
#include "files/matrix_writer.hpp"
#include "info.hpp"
#include "json.hpp"
#include "jupyter.hpp"
#include "multiply.hpp"
#include "run.hpp"
#include "selftest.hpp"
#include "tilemul/device.hpp"
#include "tune.hpp"

namespace tilemul::cli {
namespace {

// Adds a subcommand that calls `action` on the options that it returns for the caller to bind.
template <class Options>
std::pair<CLI::App&, Options&> subcommand(CLI::App& app, const char* name, const char* purpose,
                                          int (*action)(const Options&), int& status) {
  auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand(name, purpose);
  command->callback([options, action, &status] { status = action(*options); });
  return {*command, *options};
}

void add_threads(CLI::App& command, int& threads) {
  command.add_option("-t,--threads", threads, "Threads to use (default: as `tilemul info` shows)")
      ->check(CLI::Range(1, 4096));
}

constexpr const char* fast_purpose = "Multiply large matrices by Strassen's algorithm and 3M, with larger errors";

void add_route(CLI::App& command) {
  command.add_flag_callback("--verify", use_verification, "Check each product by checksums, and repair it");
  command.add_option_function<std::string>("--device", use_devices,
                                           "Where to multiply: auto, or a list such as cpu,cuda:0 (default: cpu)");
}

CLI::Validator is_blas_type() {
  return CLI::IsMember({"float32", "float64", "complex64", "complex128", "s", "d", "c", "z"});
}

using CommandLine = std::vector<std::string>;

void add_run_options(CLI::App& command, RunOptions& options, const CommandLine& after_dashes) {
  command.prefix_command();
  add_threads(command, options.threads);
  add_route(command);
  command.add_option("--isa", options.isa, "Instruction set, among those that `tilemul info` lists");
  auto* invariant = command.add_flag("--batch-invariant", options.batch_invariant,
                                     "Make a row's result independent of the batch that it is in");
  command.add_flag("--fast", options.fast, fast_purpose)->excludes(invariant);
  command.add_flag("--reproducible", options.reproducible,
                   "Also fix the program's own OpenMP threads, libm and other code that depends on the CPU");
  command.add_flag("--lapack,!--no-lapack", options.lapack,
                   "Replace LAPACK too (the default), or keep the program's own");
  command.add_option("--lapack-library", options.lapack_library,
                     "Preload the LAPACK in this file instead of tilemul's");
  command.add_option("--integer-bits", options.integer_bits, "Integer width of the plain BLAS names (default: detect)")
      ->check(CLI::IsMember({32, 64}));
  command.add_flag_function(
      "--mpi,!--no-mpi", [&mpi = options.mpi](std::int64_t n) { mpi = n > 0; },
      "Replace ScaLAPACK's products too, or never (default: under mpirun)");
  command.add_flag("--report", options.report, "End with a table of the calls, by time");
  command.add_option("--report-json", options.report_file, "Write that table to this file, as JSON");
  command.add_flag("-v,--verbose", options.verbose, "Log each call");
  command.parse_complete_callback([&command, &program = options.program, &after_dashes] {
    program = command.remaining();
    if (!program.empty() && program.front().starts_with('-')) throw CLI::ExtrasError({program.front()});
    const bool own_dashes = program.empty() && !after_dashes.empty();
    program.insert(program.end(), after_dashes.begin() + (own_dashes ? 1 : 0), after_dashes.end());
  });
}

void add_run(CLI::App& app, int& status, const CommandLine& after_dashes) {
  auto [command, options] = subcommand(app, "run", "Run a program on tilemul's BLAS and LAPACK", run, status);
  command.footer("The program and its arguments come last: tilemul run --report -- python3 train.py");
  add_run_options(command, options, after_dashes);
}

void add_check(CLI::App& app, int& status, const CommandLine& after_dashes) {
  auto [command, options] =
      subcommand(app, "check", "Test whether threads or CPU features change a program's result", check, status);
  command.footer("The program and its arguments come last: tilemul check --reproducible -- python3 fit.py");
  add_run_options(command, options.run, after_dashes);
  const auto add = [&command = command](const char* name, auto& value, const char* purpose) {
    return command.add_option(name, value, purpose)->allow_extra_args(false)->group("Checking");
  };
  auto* outputs = add("-o,--output", options.outputs, "Also compare this file, which the program writes");
  auto* ignored = add("--ignore", options.ignored, "Leave out what matches this regular expression, such as a time");
  add("--record", options.record_file, "If all runs agree, write their record to this file, as JSON");
  add("--against", options.against, "Run the program of this record once, and compare")->excludes(outputs, ignored);
  command.add_flag("--json", options.json, "Print the record as JSON")->group("Checking");
}

void add_jupyter(CLI::App& app, int& status, const CommandLine& before_dashes, const CommandLine& after_dashes) {
  auto [command, options] =
      subcommand(app, "jupyter", "Install a Jupyter kernel that starts under `tilemul run`", jupyter, status);
  command.footer("Another Python than python3 comes last: tilemul jupyter --reproducible -- .venv/bin/python");
  add_run_options(command, options.run, after_dashes);
  options.words = before_dashes;
}

struct InfoOptions {
  bool json = false;
};

int show_info(const InfoOptions& options) {
  options.json ? static_cast<void>(std::puts(to_json(installation(), devices()).c_str()))
               : print(installation(), devices());
  return 0;
}

void add_info(CLI::App& app, int& status) {
  auto [command, options] =
      subcommand(app, "info", "Show the library and what it found on this machine", show_info, status);
  command.add_flag("--json", options.json, "Print JSON");
}

void add_bench(CLI::App& app, int& status) {
  auto [command, options] =
      subcommand(app, "bench", "Benchmark against other BLAS libraries, and check the results", bench, status);
  command.add_option("shape", options.shapes, "Calls to time, such as 'dgemm 500' or 'sgemm TN 4096 4 4096'");
  command.add_option("--shapes", options.shapes_file, "A file of shapes, one a line")->check(CLI::ExistingFile);
  command.add_option("-c,--class", options.classes, "Classes of shapes, or 'all' (default: a few shapes of each)")
      ->delimiter(',')
      ->allow_extra_args(false);
  auto* against =
      command.add_option("-a,--against", options.against, "Race this [NAME=]LIBRARY (default: the tuned ones found)");
  against->allow_extra_args(false);
  command.add_flag("--alone", options.alone, "Race no peer")->excludes(against);
  add_threads(command, options.threads);
  add_route(command);
  command.add_flag_callback("--fast", use_fast_mode, fast_purpose);
  command.add_option("--rounds", options.rounds, "Timings of each library on each shape; the best one counts")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  command.add_option("--seconds", options.seconds, "Length of each timing")
      ->check(CLI::Range(1e-4, 60.0))
      ->capture_default_str();
  command.add_flag("--list", options.list, "Print the shapes instead of timing them");
  command.add_flag("--json", options.json, "Print JSON");
}

void add_cluster(CLI::App& command, ClusterOptions& cluster) {
  const char* const group = "Clusters";
  auto* ranks = command.add_option("--ranks", cluster.ranks, "Plan for this many MPI ranks; nothing is timed");
  ranks->check(CLI::Range(1, 100'000))->group(group);
  const auto add = [&](const char* name, auto& value, const char* purpose, double least) {
    return command.add_option(name, value, purpose)->check(CLI::Range(least, 1e9))->needs(ranks)->group(group);
  };
  auto* grid = add("--grid", cluster.grid, "A ScaLAPACK grid, such as 4x8 (default: the best layouts)", 1);
  grid->delimiter('x')->expected(2);
  add("--block", cluster.block, "The block size on that grid", 1)->needs(grid)->capture_default_str();
  add("--memory", cluster.memory_mib, "MiB for a rank's buffers (default: a quarter of its share, plus 32)", 1);
  add("--gflops", cluster.gflops, "A rank's GFLOP/s in float64 (default: this machine's peak)", 1e-3);
  add("--bandwidth", cluster.bandwidth, "GB/s into a rank", 1e-3)->capture_default_str();
  add("--latency", cluster.latency, "Microseconds for each message", 0)->capture_default_str();
}

void add_explain(CLI::App& app, int& status) {
  auto [command, options] = subcommand(app, "explain", "Show how a product is planned, and time it", explain, status);
  const CLI::Range size(1, INT32_MAX);
  command.add_option("M", options.m, "Rows of C")->required()->check(size);
  command.add_option("N", options.n, "Columns of C")->required()->check(size);
  command.add_option("K", options.k, "Length of each sum")->required()->check(size);
  command.add_option("--type", options.type, "Element type, by name or BLAS letter")
      ->check(is_blas_type())
      ->capture_default_str();
  command.add_option("--trans", options.trans, "N, T or C for A, then for B")
      ->check(CLI::IsMember({"NN", "NT", "NC", "TN", "TT", "TC", "CN", "CT", "CC"}))
      ->capture_default_str();
  command.add_flag("--row-major", options.row_major, "Store the matrices by rows (default: by columns)");
  command.add_flag("--update", options.update, "Compute C = C - A B, not C = A B");
  add_cluster(command, options.cluster);
  add_threads(command, options.threads);
  add_route(command);
  command.add_flag("--json", options.json, "Print JSON");
}

// An option for inputs holds for both when given once, and for A and then B when given twice.
template <class Value, class Setting, class Setter>
CLI::Option* add_per_input(CLI::App& command, const char* name, const char* purpose, std::array<Setting, 2>& settings,
                           Setter set) {
  const auto assign = [&settings, name, set](const std::vector<Value>& values) {
    if (values.size() > 2) throw CLI::ValidationError(name, "give it once for both inputs, or once for each");
    set(settings[0], values.front());
    set(settings[1], values.back());
  };
  return command.add_option_function<std::vector<Value>>(name, assign, purpose)
      ->allow_extra_args(false)
      ->group("Text inputs (once for both, or once for each)");
}

void add_multiply(CLI::App& app, int& status) {
  static const std::map<std::string, char> delimiters = {
      {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}, {"bar", '|'}};
  auto [command, options] =
      subcommand(app, "multiply", "Multiply two .npy, Matrix Market or delimited text files", multiply, status);
  command.add_option("A", options.a, "The left matrix, or - for the standard input")->required();
  command.add_option("B", options.b, "The right matrix")->required();
  command.add_option("-o,--output", options.output, "The file to write or replace (default: the standard output)");
  command.add_option("--format", options.format, "The output's format (default: by its extension)")
      ->check(CLI::IsMember(files::format_names));
  add_threads(command, options.threads);
  add_route(command);
  command.add_option("--memory", options.memory_mib, "MiB for the blocks that are worked on")
      ->check(CLI::Range(1, 1 << 24))
      ->capture_default_str();
  command.add_flag("--mpi", options.mpi, "Share the work among the ranks of mpirun; all three files are .npy");
  command.add_flag_function(
      "--progress,!--no-progress", [&progress = options.progress](std::int64_t n) { progress = n > 0; },
      "Show progress from the start, or never (default: after a while)");
  add_per_input<Index>(command, "--zero-point", "The zero point, which is subtracted from each integer",
                       options.integers.zero_points, [](Index& zero_point, Index value) { zero_point = value; })
      ->group("Integer inputs");
  command.add_flag("--int64", options.integers.is_wide, "Write a .npy file of int64, which holds any sum, not int32")
      ->group("Integer inputs");
  add_per_input<std::string>(
      command, "--delimiter", "The character that separates cells", options.text,
      [](files::TextOptions& text, const std::string& name) { text.delimiter = delimiters.at(name); })
      ->check(CLI::IsMember(delimiters));
  add_per_input<std::string>(
      command, "--decimal", "The decimal mark", options.text,
      [](files::TextOptions& text, const std::string& name) { text.decimal = name == "point" ? '.' : ','; })
      ->check(CLI::IsMember({"point", "comma"}));
  add_per_input<int>(command, "--skip-lines", "Lines to skip at the top", options.text,
                     [](files::TextOptions& text, int count) { text.skip_lines = count; })
      ->check(CLI::Range(0, INT32_MAX));
  add_per_input<int>(command, "--skip-columns", "Columns of labels to skip", options.text,
                     [](files::TextOptions& text, int count) { text.skip_columns = count; })
      ->check(CLI::Range(0, INT32_MAX));
}

void add_selftest(CLI::App& app, int& status) {
  auto [command, options] =
      subcommand(app, "selftest", "Test the kernels of each instruction set that this CPU has", run_selftest, status);
  command.add_option("--isa", options.isa, "Only this instruction set")->transform([](const std::string& name) {
    return printable(name);  // the library quotes a name that it does not know
  });
}

void add_tune(CLI::App& app, int& status) {
  auto [command, options] = subcommand(app, "tune", "Search for the fastest kernels of OpenCL devices", tune, status);
  command.add_option("device", options.devices, "Devices, such as opencl:0 (default: all of OpenCL's)");
  command.add_option("--type", options.types, "Element types, by name or BLAS letter (default: all)")
      ->check(is_blas_type())
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--seconds", options.seconds, "Time for each device and type")
      ->check(CLI::Range(1e-3, 86400.0))
      ->capture_default_str();
}

int dispatch(int argc, char** argv) {
  // What follows "--" belongs to the program being run, and the parser must not reinterpret it.
  char** const dashes = std::find(argv, argv + argc, std::string("--"));
  const std::string name = argc > 1 ? argv[1] : "";
  const bool runs_program = name == "run" || name == "check" || name == "jupyter";
  const CommandLine before_dashes(std::min(argv + 2, dashes), dashes), after_dashes(dashes, argv + argc);

  int status = 0;
  CLI::App app("A fast BLAS and LAPACK whose results are bitwise reproducible.", "tilemul");
  app.set_version_flag("--version", [] { return std::string("tilemul ") + info().version; });
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return printable(error.what()) + "\nRun with --help for more information.\n";
  });
  add_run(app, status, after_dashes);
  add_check(app, status, after_dashes);
  add_jupyter(app, status, before_dashes, after_dashes);
  add_info(app, status);
  add_bench(app, status);
  add_explain(app, status);
  add_multiply(app, status);
  add_selftest(app, status);
  add_tune(app, status);
  try {
    app.parse(runs_program ? static_cast<int>(dashes - argv) : argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : refused;
  }
  if (!app.get_subcommands().empty()) return status;
  std::fputs(app.help().c_str(), stderr);
  return refused;
}

}  // namespace
}  // namespace tilemul::cli

int main(int argc, char** argv) { return tilemul::cli::exit_status(tilemul::cli::dispatch, argc, argv); }
