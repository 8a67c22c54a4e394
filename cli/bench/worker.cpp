// The process in which `tilemul bench` times one BLAS library: bench-worker LIBRARY THREADS. See channel.hpp.
#include <dlfcn.h>
#include <link.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

#include "bench/channel.hpp"
#include "bench/solver_workload.hpp"
#include "bench/timer.hpp"
#include "bench/vector_workload.hpp"
#include "bench/workload.hpp"
#include "common/blas_type.hpp"

namespace tilemul::cli {
namespace {

class Blas {
 public:
  explicit Blas(const char* file) : handle_(dlopen(file, RTLD_NOW | RTLD_GLOBAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
    // 64-bit builds, and the OpenBLAS in NumPy's and SciPy's wheels, have affixes. A name without them is then no part
    // of the interface: NumPy's exports a dgemm_batch_strided_ that crashes.
    for (const char* prefix : {"", "scipy_"})
      for (const char* suffix : {"", "64_"}) {
        prefix_ = prefix;
        suffix_ = suffix;
        if (routine("dgemm") != nullptr) return;
      }
    throw std::runtime_error("it has no dgemm, so it is not a BLAS");
  }

  void* routine(const std::string& name) const { return symbol(name.starts_with("cblas_") ? name : name + "_"); }

  std::string path() const {
    link_map* map = nullptr;
    dlinfo(handle_, RTLD_DI_LINKMAP, &map);
    return map->l_name;
  }

  std::string version() const {
    using Text = const char* (*)();
    if (void* config = symbol("openblas_get_config")) return reinterpret_cast<Text>(config)();
    if (void* version = symbol("bli_info_get_version_str"))
      return std::string("BLIS ") + reinterpret_cast<Text>(version)();
    std::array<char, 256> text{};
    if (void* version = symbol("MKL_Get_Version_String"))
      reinterpret_cast<void (*)(char*, int)>(version)(text.data(), text.size() - 1);
    const std::string mkl = text.data();
    return mkl.substr(0, mkl.find(" Build"));
  }

 private:
  void* symbol(const std::string& name) const { return dlsym(handle_, (prefix_ + name + suffix_).c_str()); }

  void* handle_;
  std::string prefix_, suffix_;
};

// Sets `loop`, which then owns the operands.
template <class Work>
const char* prepare(const Blas& blas, const Shape& shape, Loop& loop) {
  const auto workload = std::make_shared<Work>(shape);
  const Loop calls = workload->bind([&](const std::string& name) { return blas.routine(name); });
  if (!calls) return "missing";
  calls(1);
  if (!workload->is_right()) return "wrong";
  workload->prepare_for_repeats();
  loop = [workload, calls](Index count) { calls(count); };
  return "ok";
}

const char* prepare(const Blas& blas, const Shape& shape, Loop& loop) {
  loop = nullptr;
  return with_blas_type(blas_type(shape.type), [&]<class T>(T) {
    if (shape.solver != nullptr) return prepare<SolverWorkload<T>>(blas, shape, loop);
    if (shape.vector_routine != nullptr) return prepare<VectorWorkload<T>>(blas, shape, loop);
    return prepare<Workload<T>>(blas, shape, loop);
  });
}

void serve(const Blas& blas) {
  send_message(worker_socket, "ok " + blas.path() + '\n' + blas.version());
  Loop loop;
  Timer timer;
  for (std::string request; !(request = receive_message(worker_socket)).empty();) {
    const std::string argument = request.substr(request.find(' ') + 1);
    if (request.starts_with("prepare ")) {
      timer = {};
      send_message(worker_socket, prepare(blas, Shape::parse(argument), loop));
    } else if (request.starts_with("repeat ")) {
      loop(std::stoll(argument));
      send_message(worker_socket, "ok");
    } else {
      std::array<char, 32> seconds{};
      std::snprintf(seconds.data(), seconds.size(), "%a", timer.seconds_per_call(loop, std::stod(argument)));
      send_message(worker_socket, seconds.data());
    }
  }
}

}  // namespace
}  // namespace tilemul::cli

int main(int argc, char** argv) {
  using namespace tilemul::cli;
  if (argc != 3) {
    std::fputs("This program serves `tilemul bench`, and is of no use alone.\n", stderr);
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a stopped process would never notice that its parent has gone
  for (const char* variable :
       {"TILEMUL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"})
    setenv(variable, argv[2], 1);
  try {
    serve(Blas(argv[1]));
    return 0;
  } catch (const std::bad_alloc&) {
    send_message(worker_socket, "error not enough memory for the matrices");
  } catch (const std::exception& error) {
    send_message(worker_socket, std::string("error ") + error.what());
  }
  return 1;
}
