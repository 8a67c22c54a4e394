#pragma once

#include <gtest/gtest.h>

#include <string>

namespace tilemul::test {

/// For the checks that return a description of what went wrong, or nothing.
inline testing::AssertionResult passes(const std::string& failure) {
  return failure.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << failure;
}

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

}  // namespace tilemul::test
