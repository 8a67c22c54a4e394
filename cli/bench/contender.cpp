#include "bench/contender.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <utility>
#include <vector>

#include "bench/channel.hpp"
#include "common/library.hpp"
#include "common/process.hpp"

namespace tilemul::cli {

Contender::Contender(Library library, int threads) : library_(std::move(library)), threads_(threads) { start(); }

void Contender::start() {
  const std::vector<std::string> command{helper_path("bench-worker"), library_.path, std::to_string(threads_)};
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  socket_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], worker_socket);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  const int error =
      posix_spawn(&process_, command[0].c_str(), &actions, nullptr, argument_pointers(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);

  const std::string greeting = await_and_stop();
  if (!greeting.starts_with("ok ")) {
    end();
    throw LoadError("cannot race " + library_.path + ": " + (greeting.empty() ? "it crashed" : greeting.substr(6)));
  }
  const std::size_t line = greeting.find('\n');
  library_.path = greeting.substr(3, line - 3);
  library_.version = greeting.substr(line + 1);
}

void Contender::end() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(std::exchange(process_, 0), nullptr, 0);
  close(socket_);
}

std::string Contender::ask(const std::string& request) {
  send_message(socket_, request);
  kill(process_, SIGCONT);
  return await_and_stop();
}

std::string Contender::await_and_stop() {
  std::string answer = receive_message(socket_);
  if (answer.empty()) {
    end();
    return answer;
  }
  kill(process_, SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, process_, &stopped, WSTOPPED | WEXITED | WNOWAIT);
  return answer;
}

void Contender::prepare(const Shape& shape) {
  if (process_ == 0) start();
  const std::string answer = ask("prepare " + shape.text());
  if (answer.starts_with("error ")) throw std::runtime_error(shape.text() + ": " + answer.substr(6));
  result_ = {answer.empty() ? "crashed" : answer, {}, {}};
}

void Contender::take_turn(double seconds) {
  if (result_.status != "ok") return;
  const std::string answer = ask("time " + std::to_string(seconds));
  if (answer.empty()) {
    result_ = {"crashed", {}, {}};
  } else {
    const double per_call = std::stod(answer);
    result_.seconds = std::min(per_call, result_.seconds.value_or(per_call));
  }
}

void Contender::measure(const Energy& energy, double seconds) {
  if (!result_.seconds || energy.meters.empty()) return;
  const std::int64_t calls = std::ceil(std::max(seconds, energy.shortest_seconds()) / *result_.seconds);
  const std::optional<double> joules = energy.joules([&] { ask("repeat " + std::to_string(calls)); });
  if (process_ == 0)
    result_ = {"crashed", {}, {}};
  else if (joules)
    result_.joules = *joules / calls;
}

}  // namespace tilemul::cli
