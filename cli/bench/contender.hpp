// A BLAS library in a process of its own. The process is stopped between its turns, so that its spinning threads
// cannot slow another's.
#pragma once

#include <sys/types.h>

#include <optional>
#include <stdexcept>
#include <string>

#include "bench/energy.hpp"
#include "bench/shape.hpp"

namespace tilemul::cli {

struct Library {
  std::string name, path, version;
};

struct Result {
  std::string status;             ///< ok, missing, wrong or crashed
  std::optional<double> seconds;  ///< of one call in the best turn; only if the status is ok
  std::optional<double> joules;   ///< of one call, on average; only if it was measured
};

class LoadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Contender {
 public:
  /// Throws LoadError if the file is not a BLAS that loads.
  Contender(Library library, int threads);
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  ~Contender() { end(); }

  const Library& library() const { return library_; }
  const Result& result() const { return result_; }

  /// Makes the operands, calls the routine once and checks its result.
  void prepare(const Shape& shape);
  void take_turn(double seconds);
  /// After the turns: reads the meters around an unbroken run of calls, of at least about `seconds`.
  void measure(const Energy& energy, double seconds);

 private:
  void start();
  void end();
  std::string ask(const std::string& request);
  std::string await_and_stop();

  Library library_;
  int threads_;
  pid_t process_ = 0;  // 0 if there is none
  int socket_ = -1;
  Result result_;
};

}  // namespace tilemul::cli
