// Reading the small text files of /proc and /sys.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "core/range.hpp"

namespace tilemul::internal {

inline constexpr int path_size = 1024;

/// The lines of a file in /proc or /sys; none if it cannot be read.
class FileLines {
 public:
  FileLines(const char* folder, const char* name) {
    char path[2 * path_size];
    if (std::snprintf(path, sizeof(path), "%s/%s", folder, name) > 0) file_ = std::fopen(path, "re");
  }
  FileLines(const FileLines&) = delete;
  FileLines& operator=(const FileLines&) = delete;
  ~FileLines() {
    if (file_ != nullptr) static_cast<void>(std::fclose(file_));
  }

  /// Null at the end.
  char* next() {
    if (file_ == nullptr || std::fgets(line_, sizeof(line_), file_) == nullptr) return nullptr;
    line_[std::strcspn(line_, "\n")] = '\0';
    return line_;
  }

 private:
  std::FILE* file_ = nullptr;
  char line_[path_size] = {};
};

/// The number in a file's first or second field; 0 for a word or a missing file.
inline Index read_number(const char* folder, const char* name, bool second = false) {
  FileLines lines(folder, name);
  const char* field = lines.next();
  if (field != nullptr && second) field = std::strchr(field, ' ');
  return field != nullptr ? std::strtoll(field, nullptr, 10) : 0;
}

/// A folder's path, made as by printf. It is empty if it would be too long.
struct Folder {
  template <class... Values>
  explicit Folder(const char* format, Values... values) {
    if (std::snprintf(path, sizeof(path), format, values...) >= int{sizeof(path)}) path[0] = '\0';
  }

  char path[256];
};

/// Calls `visit(level, bytes, folder)` for each cache of a CPU that holds data.
template <class Visit>
void for_each_cache(const char* root, int cpu, const Visit& visit) {
  for (int index = 0; index < 4; ++index) {
    const Folder folder("%s/sys/devices/system/cpu/cpu%d/cache/index%d", root, cpu, index);
    FileLines type(folder.path, "type");
    const char* name = type.next();
    if (name != nullptr && std::string_view(name) != "Instruction")
      visit(read_number(folder.path, "level"), read_number(folder.path, "size") << 10, folder.path);
  }
}

}  // namespace tilemul::internal
