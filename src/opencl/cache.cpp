#include "opencl/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "runtime/environment.hpp"

namespace tilemul::internal::opencl {
namespace {

constexpr std::size_t digits = 16;
constexpr off_t largest_entry = 1 << 26;

// FNV-1a, in hexadecimal.
std::string digest(const std::string& text) {
  std::uint64_t value = 0xcbf29ce484222325;
  for (const unsigned char byte : text) value = (value ^ byte) * 0x100000001b3;
  std::string hex(digits, '0');
  std::snprintf(hex.data(), digits + 1, "%016" PRIx64, value);
  return hex;
}

std::string path_of(const std::string& key, const char* extension) {
  return cache_folder() + "/opencl-" + digest(key) + extension;
}

}  // namespace

std::string cache_folder() {
  for (const auto& [name, below] :
       {std::pair{"TILEMUL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/tilemul"}, {"HOME", "/.cache/tilemul"}})
    if (const char* folder = path_variable(name)) return folder + std::string(below);
  return "";
}

// A file is the digest of key and value, then the value. A driver may crash on a damaged binary, so none reaches it.
std::optional<std::string> recall(const std::string& key, const char* extension) {
  const int file =
      cache_folder().empty() ? -1 : open(path_of(key, extension).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  struct stat status {};
  // An entry is code, so another user's is not trusted.
  const bool usable = fstat(file, &status) == 0 && status.st_uid == geteuid() && status.st_size <= largest_entry;
  std::string text(usable ? status.st_size : 0, '\0');
  const bool whole = read(file, text.data(), text.size()) == std::ssize(text) && text.size() > digits;
  close(file);
  if (!whole || !text.starts_with(digest(key + text.substr(digits)))) return std::nullopt;
  return text.substr(digits);
}

bool remember(const std::string& key, const char* extension, const std::string& value) {
  if (cache_folder().empty()) return false;
  const std::string path = path_of(key, extension);
  for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;)
    mkdir(path.substr(0, end).c_str(), S_IRWXU);

  const std::string text = digest(key + value) + value;
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return false;
  const bool whole = write(file, text.data(), text.size()) == std::ssize(text);
  if (close(file) == 0 && whole && std::rename(draft.c_str(), path.c_str()) == 0) return true;
  unlink(draft.c_str());
  return false;
}

}  // namespace tilemul::internal::opencl
