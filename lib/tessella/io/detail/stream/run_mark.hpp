#pragma once

#include <random>
#include <string>

// A series and a checkpoint carry a mark that is the same for a run and its restarts, and tells them from other runs.
namespace tessella::detail {

/// Checkpoints of format 1 have none, so a run that goes on from one takes unmarked files as its own.
inline std::string new_run_mark(bool adopts_unmarked) {
  std::random_device device;
  return (adopts_unmarked ? "+" : "") + std::to_string(std::uniform_int_distribution<std::uint64_t>()(device));
}

inline bool is_own(const std::string& found, const std::string& run) {
  return found.empty() ? run.starts_with('+') : found == run;
}

}  // namespace tessella::detail
