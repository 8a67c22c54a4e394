// The link between `tilemul bench` and a worker: a socket that keeps messages whole. It is not standard output, where
// libraries print their complaints.
//
//   (at start)        -> "ok PATH\nVERSION" | "error REASON"
//   "prepare SHAPE"   -> "ok" | "missing" | "wrong" | "error REASON"
//   "time SECONDS"    -> the seconds of one call
//   "repeat COUNT"    -> "ok", after that many calls
#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <string>

namespace tilemul::cli {

constexpr int worker_socket = 3;

inline void send_message(int socket, const std::string& message) {
  send(socket, message.data(), message.size(), MSG_NOSIGNAL);  // a failure shows when the answer is awaited
}

/// Empty if the other side has gone.
inline std::string receive_message(int socket) {
  std::string message(8192, '\0');
  message.resize(std::max<ssize_t>(0, recv(socket, message.data(), message.size(), 0)));
  return message;
}

}  // namespace tilemul::cli
