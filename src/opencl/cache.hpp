// Values that outlive the process: compiled kernels and tuned parameters. Processes share the files without locks.
#pragma once

#include <optional>
#include <string>

namespace tilemul::internal::opencl {

/// Empty if the environment names none.
std::string cache_folder();

/// Nothing if the entry is missing or damaged.
std::optional<std::string> recall(const std::string& key, const char* extension);

/// Replaces the entry in one step. False if it cannot be written.
bool remember(const std::string& key, const char* extension, const std::string& value);

}  // namespace tilemul::internal::opencl
