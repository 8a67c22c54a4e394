// A file that appears whole or not at all.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tilemul::files {

inline bool is_standard_output(std::string_view path) { return path == "-" || path == "/dev/stdout"; }

/// Writes beside `path`, and replaces it in commit(). An exception or a signal that ends the program removes the
/// partial file. A device or pipe is written directly, and "-" is the standard output. A process has one at a time.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Fails now if the disk has no room for this many bytes.
  void require_space(std::int64_t bytes) const;
  void write(std::string_view bytes);
  void commit();

  /// Where other processes can write too, until commit().
  const std::string& partial_file() const { return partial_; }

 private:
  [[noreturn]] void fail() const;

  std::string name_;     ///< for messages
  std::string target_;   ///< with symbolic links followed
  std::string partial_;  ///< empty when writing directly, and after commit()
  int descriptor_ = -1;
};

}  // namespace tilemul::files
