#pragma once

#include "tessella/problem/detail/document.hpp"
#include "tessella/problem/detail/record.hpp"

namespace tessella::detail {

struct RunRequest {
  std::filesystem::path output_folder{};
  std::function<void(const std::string&)> warn{};
  bool tunes = false;
  std::filesystem::path restart{};
  std::function<void(const Progress&)> progress{};
  const std::atomic<bool>* stop = nullptr;
  Communicator comm{};
  /// Told once the problem is known to be valid.
  std::string warning{};
  bool fresh = false;              ///< whether checkpoints may replace those of an unfinished run
  std::filesystem::path report{};  ///< that the caller will write
};

/// Runs `work` on every rank. If it throws on any, all throw the same Error or InputError.
void together(const Communicator& comm, const std::function<void()>& work);

/// Validates the whole problem for that kind of space. Needs no initialised Kokkos. Throws an InputError.
RunRecord rehearse(const Document& document, Space::Kind kind, const RunRequest& request = {});

/// Validates, loads and runs. Throws an InputError before the first step; a later failure is in the record.
RunRecord run_document(const Document& document, const Space& space, const RunRequest& request);

}  // namespace tessella::detail
