#include "files/input_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace tilemul::files {

InputFile::InputFile(const std::string& path) {
  const auto failure = [&] { return std::system_error(errno, std::generic_category(), "cannot read " + path); };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"), std::fclose);
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) throw failure();

  if (S_ISREG(status.st_mode) && status.st_size > 0 && std::ftell(file.get()) == 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    const void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
    if (address != MAP_FAILED) {
      mapping_ = {static_cast<const char*>(address), size};
      return;
    }
    if (errno != ENODEV) throw failure();  // which means that the file system cannot map
  }
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get()))
    copy_.append(chunk.data(), size);
  if (std::ferror(file.get()) != 0) throw failure();
}

InputFile::~InputFile() {
  if (!mapping_.empty()) munmap(const_cast<char*>(mapping_.data()), mapping_.size());
}

}  // namespace tilemul::files
