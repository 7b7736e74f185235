#pragma once

#include "tessella/problem/detail/model/model.hpp"

namespace tessella::detail {

/// What the passes have decided about a model's steps.
class Schedule {
 public:
  struct Entry {
    std::set<std::string> frees{};    ///< outside all loops: the fields that no later step uses
    std::string statistics_of{};      ///< the output whose statistics it should take for the next step
    const Step* blocked = nullptr;    ///< of a repeat: the step that may take several passes at once
    bool lacks_memory = false;        ///< on this rank, for several passes at once
    std::set<std::string> results{};  ///< that it makes, or its inner steps do
  };

  explicit Schedule(const Model& model) : entries_(model.all_steps.size()) {}

  Entry& operator[](const Step& step) { return entries_[step.number]; }
  const Entry& operator[](const Step& step) const { return entries_[step.number]; }

  std::set<std::string> unused;  ///< the declared fields that no step uses

 private:
  std::vector<Entry> entries_;
};

}  // namespace tessella::detail
