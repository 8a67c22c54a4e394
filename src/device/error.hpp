#pragma once

#include <cstdarg>
#include <cstdio>

#include "tilemul/tilemul.h"

namespace tilemul::internal::device {

/// The first thing that went wrong. Functions that take one return whether they succeeded.
struct Error {
  tilemul_status status = TILEMUL_OK;
  char message[256] = "";

  bool ok() const { return status == TILEMUL_OK; }

  /// Returns false.
  [[gnu::format(printf, 3, 4)]] bool set(tilemul_status cause, const char* format, ...) {
    if (!ok()) return false;
    status = cause;
    va_list arguments;
    va_start(arguments, format);
    static_cast<void>(std::vsnprintf(message, sizeof(message), format, arguments));
    va_end(arguments);
    return false;
  }
  bool set(const Error& cause) { return set(cause.status, "%s", cause.message); }
};

}  // namespace tilemul::internal::device
