#pragma once

#include <gtest/gtest.h>

#include "tessella/core/error.hpp"

namespace tessella::test {

/// Expects an Error whose message holds `part`.
template <class Work>
void expect_error(const std::string& part, const Work& work) {
  try {
    work();
    ADD_FAILURE() << "nothing was thrown; expected: " << part;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(part), std::string::npos) << error.what();
  }
}

}  // namespace tessella::test
