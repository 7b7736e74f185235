#pragma once

#include "tessella/problem/detail/planning/contract.hpp"

namespace tessella::detail {

/// The variable and the value of each open loop that must not write a file twice: each `for`, and for a series of names
/// with {step}, each repeat around the innermost.
using LoopValues = std::vector<std::pair<std::string, double>>;
LoopValues loop_values_for(const State& state, const FileName& name);

/// What validation met, in the order of a run. A repeat stands for as many passes as change some plan.
struct Trace {
  struct Event {
    enum class Kind {
      declaration,
      step,
      block,  ///< a step's plan for several passes at once
      pass,   ///< begins
      loop_end,
      outer_end  ///< of a step outside all loops, or of the declarations
    };

    Kind kind;
    const Step* step = nullptr;
    std::shared_ptr<const Contract> contract{};
    double passes = 0;                  ///< of a loop that ends
    const std::string* file = nullptr;  ///< of a pass of a batch
  };
  struct FileUse {
    const Step* step;
    std::shared_ptr<const FileOutput> output;
    Path path;     ///< in the first pass that writes it
    Path generic;  ///< with {step} left as it is
    LoopValues loops;
  };

  std::vector<Event> events{};
  std::vector<FileUse> files{};
  State state{};                         ///< at the end
  std::set<std::string> wanted_cells{};  ///< fields whose first cells a plan wanted, but could not have

  /// The first contract of each, which writes one field.
  std::vector<const Contract*> declarations() const {
    std::vector<const Contract*> all;
    std::set<int> met;
    for (const Event& event : events) {
      if (event.kind == Event::Kind::declaration && met.insert(event.contract->writes[0].field).second)
        all.push_back(event.contract.get());
    }
    return all;
  }
};

}  // namespace tessella::detail
