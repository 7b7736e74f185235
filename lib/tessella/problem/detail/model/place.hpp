#pragma once

#include <memory>
#include <string>

#include "tessella/core/detail/text.hpp"
#include "tessella/problem/error.hpp"

namespace tessella::detail {

/// Where a part of a problem was written.
struct Place {
  std::shared_ptr<const std::string> source;
  int line = 0;  ///< from 1; 0 in a setting from the command line
  int column = 0;

  /// A flag of the command line, such as --restart.
  static Place of_flag(const std::string& flag) { return {std::make_shared<const std::string>(flag)}; }

  /// "file:line:column"
  std::string where() const {
    const std::string name = source ? *source : "problem";
    return line == 0 ? name : text(name, ':', line, ':', column);
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw InputError(text(where(), ": ", parts...));
  }

  /// Runs `work`, and blames this place for any error that has none yet.
  template <class Work>
  decltype(auto) blame(Work&& work) const {
    try {
      return work();
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      fail(error.what());
    }
  }
};

}  // namespace tessella::detail
