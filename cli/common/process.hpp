// Small conveniences over the POSIX calls that start programs.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <vector>

namespace tilemul::cli {

/// Passes on the result of a system call, or throws if it failed.
template <class Result>
Result require(Result result, const std::string& failure) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), failure);
  return result;
}

/// The words as exec takes them. They must outlive the result.
inline std::vector<char*> argument_pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace tilemul::cli
