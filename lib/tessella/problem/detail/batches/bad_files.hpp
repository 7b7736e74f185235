#pragma once

#include <map>
#include <vector>

#include "tessella/core/box.hpp"
#include "tessella/problem/detail/model/place.hpp"

namespace tessella::detail {

/// Whether a message has that file's path, in quotes.
inline bool names_file(std::string_view message, const std::string& file) {
  return message.find("'" + file + "'") != std::string_view::npos ||
         message.find("/" + file + "'") != std::string_view::npos;
}

/// Runs `work`, which is done for that file, and names the file in an InputError.
template <class Work>
void for_file(const std::string& file, const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    if (names_file(error.what(), file)) throw;
    throw InputError(text(error.what(), "\n(in the pass for '", file, "')"));
  }
}

/// The files of a batch that validation has refused, for one message.
class BadFiles {
 public:
  void add(const std::string& file, const std::string& cause) {
    const auto [found, is_new] = places_.try_emplace(cause, faults_.size());
    if (is_new) faults_.push_back({cause, {}});
    faults_[found->second].files.push_back(file);
    ++count_;
  }

  [[noreturn]] void refuse(const Place& batch, Index files) const {
    // What all have in common is the problem's fault.
    if (faults_.size() == 1 && count_ == files) throw InputError(faults_[0].cause);
    std::string lines;
    for (const auto& [cause, names] : faults_) {
      const bool is_named = names.size() == 1 && names_file(cause, names[0]);
      lines += text('\n', cause, is_named ? "" : text("\n(for '", joined(names, "', '"), "')"));
    }
    batch.fail(count_, " of these ", files, " files ", count_ == 1 ? "is" : "are",
               " refused, so no step has run:", lines);
  }

 private:
  struct Fault {
    std::string cause;
    std::vector<std::string> files;
  };

  std::vector<Fault> faults_;
  std::map<std::string, std::size_t> places_;  ///< by cause
  Index count_ = 0;
};

}  // namespace tessella::detail
