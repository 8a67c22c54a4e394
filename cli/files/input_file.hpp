// The bytes of a file.
#pragma once

#include <string>
#include <string_view>

namespace tilemul::files {

/// A regular file is mapped, so it may be larger than memory. A pipe is read to its end. "-" is the standard input.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view bytes() const { return mapping_.empty() ? copy_ : mapping_; }

 private:
  std::string_view mapping_;
  std::string copy_;
};

}  // namespace tilemul::files
