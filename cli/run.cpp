#include "run.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "common/child.hpp"
#include "common/library.hpp"
#include "common/message.hpp"
#include "common/process.hpp"
#include "common/shared.hpp"
#include "common/stopwatch.hpp"
#include "info.hpp"
#include "json.hpp"
#include "report.hpp"
#include "reproducible.hpp"
#include "runtime/environment.hpp"

namespace tilemul::cli {
namespace {

namespace fs = std::filesystem;

void set(const char* variable, const std::string& value) { setenv(variable, value.c_str(), 1); }

void append(const char* variable, const std::string& entry) {
  const char* list = std::getenv(variable);
  set(variable, list != nullptr && *list != '\0' ? list + (':' + entry) : entry);
}

// After what is preloaded already, since a sanitizer's runtime has to come first.
void preload(const fs::path& library) {
  const std::string path = fs::absolute(library);
  if (!fs::is_regular_file(path)) throw std::runtime_error("cannot preload " + path + ": there is no such file");
  if (path.find(':') != std::string::npos)
    throw std::runtime_error("cannot preload " + path + ": the loader allows no colon in a path");
  if (path.find(' ') == std::string::npos) return append("LD_PRELOAD", path);
  // LD_PRELOAD splits at spaces; the search path does not.
  append("LD_LIBRARY_PATH", fs::path(path).parent_path());
  append("LD_PRELOAD", library.filename());
}

void require_supported(const std::string& isa) {
  const Installation here = installation();
  if (std::ranges::count(here.supported_isas, isa) == 0)
    throw std::runtime_error("--isa is " + isa + ", but this CPU runs: " + here.info.supported_isas);
}

/// Null unless a launcher of MPI programs started this process.
const char* launched_rank() {
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"})
    if (const char* rank = std::getenv(variable)) return rank;
  return nullptr;
}

/// Whether an ancestor is the launcher of the MPI that tilemul was built with, or its daemon on another node. Open
/// MPI 5's launcher replaces itself with prte.
bool under_own_launcher() {
  std::error_code error;
  const fs::path launcher = fs::canonical(TILEMUL_MPIEXEC, error);
  if (error || launched_rank() == nullptr) return false;
  for (pid_t pid = getppid(); pid > 0;) {
    const fs::path process = "/proc/" + std::to_string(pid);
    for (const char* name : {"orted", "prte", "prted", "hydra_pmi_proxy"})
      if (fs::equivalent(process / "exe", launcher.parent_path() / name, error)) return true;
    if (fs::equivalent(process / "exe", launcher, error)) return true;
    std::ifstream status(process / "status");
    for (std::string word; status >> word && word != "PPid:";) continue;
    if (!(status >> pid)) break;
  }
  return false;
}

// The library brings its MPI along, which would break a program of another.
void preload_mpi(std::optional<bool> wanted) {
  if (!(wanted ? *wanted : under_own_launcher())) return;
  std::string name = library_path().filename();
  const fs::path library = library_path().replace_filename(name.insert(name.find('.'), "_mpi"));
  if (fs::exists(library)) return preload(library);
  if (wanted) throw std::runtime_error(built_without_mpi);
}

void preload_lapack(const RunOptions& options) {
  if (!options.lapack) return;
  if (!options.lapack_library.empty()) return preload(options.lapack_library);
  if (fs::exists(lapack_path())) preload(lapack_path());
  if (!TILEMUL_HAS_REFERENCE_LAPACK)
    print_message(
        "the program keeps most of its own LAPACK, because this tilemul was built without the reference LAPACK "
        "(Debian: install liblapack-dev and liblapack64-dev, and build again; --no-lapack silences this)");
}

/// Julia is out of a preload's reach, unless it loads our script first.
std::vector<std::string> command_of(std::vector<std::string> program) {
  const std::string name = fs::path(program.front()).filename();
  if (name != "julia" && !name.starts_with("julia-1")) return program;
  const bool has_channel = program.size() > 1 && program[1].starts_with('+');  // which juliaup must see first
  program.insert(program.begin() + (has_channel ? 2 : 1), "--load=" + helper_path("forward.jl").string());
  return program;
}

int end_like(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const rlimit no_core{};  // ours would replace the program's
  setrlimit(RLIMIT_CORE, &no_core);
  const int signal = WTERMSIG(status);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  return 128 + signal;
}

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  require((file << text).flush() ? 0 : -1, "cannot write " + path);
}

}  // namespace

int threads_of(const RunOptions& options) {
  if (options.threads != 0) return options.threads;
  const int named = options.reproducible ? internal::count_in("TILEMUL_NUM_THREADS") : internal::named_threads();
  return named != 0 ? named : installation().info.usable_cpus;
}

void prepare_environment(const RunOptions& options) {
  preload(library_path());
  preload_mpi(options.mpi);
  preload_lapack(options);
  if (!options.isa.empty()) {
    require_supported(options.isa);
    set("TILEMUL_ISA", options.isa);
  }
  if (options.threads != 0) set("TILEMUL_NUM_THREADS", std::to_string(options.threads));
  if (options.integer_bits != 0) set("TILEMUL_INTEGER_BITS", std::to_string(options.integer_bits));
  if (options.batch_invariant) set("TILEMUL_BATCH_INVARIANT", "1");
  if (options.fast) use_fast_mode();
  if (options.verbose) set("TILEMUL_VERBOSE", "1");
  if (options.reproducible) apply(reproducible_settings(threads_of(options)));

  // AddressSanitizer takes this from the library too, unless the program has default options of its own.
  const char* own_options = std::getenv("ASAN_OPTIONS");
  set("ASAN_OPTIONS", "verify_asan_link_order=0" + (own_options != nullptr ? ':' + std::string(own_options) : ""));

  // The host's BLAS keeps the routines that we lack, and after each its threads spin on the cores that ours need:
  // OpenBLAS's for 2^26 cycles, and those of MKL's OpenMP runtime for 200 ms. The user's own settings stand.
  setenv("OPENBLAS_THREAD_TIMEOUT", "18", 0);
  setenv("KMP_BLOCKTIME", "0", 0);
}

int become(const std::vector<std::string>& program) {
  execvp(program.front().c_str(), argument_pointers(command_of(program)).data());
  const int error = errno;
  print_message("cannot run " + program.front() + ": " + std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

int run(const RunOptions& options) {
  if (options.program.empty()) throw std::runtime_error("run: name a program, as in: tilemul run -- python3 train.py");
  prepare_environment(options);
  if (const char* warning = slowness()) std::fprintf(stderr, "tilemul: %s\n", warning);
  if (!options.report && options.report_file.empty()) return become(options.program);

  // With --mpi, every rank has a file of its own, and only the first prints.
  const char* rank = options.mpi.value_or(false) ? launched_rank() : nullptr;
  const bool first = rank == nullptr || std::string_view(rank) == "0";
  const std::string report_file = first ? options.report_file : options.report_file + '.' + rank;
  if (!options.report_file.empty()) write_file(report_file, "");  // fail now, not after hours
  const Shared<internal::CallTable> table;
  const Stopwatch wall;
  Child child([&] { return become(options.program); });
  for (pollfd signals{child.descriptor(), POLLIN, 0}; !child.status; child.update()) poll(&signals, 1, -1);
  Report report = report_of(*table, wall.seconds());
  if (options.reproducible) report.settings = reproducible_settings(threads_of(options));
  if (options.report && first) print(report);
  if (!options.report_file.empty()) write_file(report_file, to_json(report) + '\n');
  return end_like(child.status.value_or(0));
}

}  // namespace tilemul::cli
