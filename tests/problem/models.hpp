#pragma once

#include "errors.hpp"
#include "tessella/problem/detail/passes/passes.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/yaml/parse.hpp"

namespace tessella::test {

using namespace detail;
using NameSet = std::set<std::string>;

/// A parsed problem, with all that a pass takes.
struct Parsed {
  explicit Parsed(const std::string& yaml, const NameSet& bound = {})
      : owner(parse_model({parse_yaml(yaml, "test"), {}, built_in_steps(), bound})),
        model(*owner),
        context(model, Space::for_planning(Space::Kind::host), {}, options),
        schedule(model) {}

  const Step& step(int number) const { return *model.all_steps.at(number); }
  Trace validated() { return validate(context, schedule, highest<std::size_t>); }

  std::shared_ptr<const Model> owner;
  const Model& model;
  RunOptions options{.output_dir = testing::TempDir() + "tessella-unwritten"};
  Context context;
  Schedule schedule;
};

/// A problem of the fields u and v, of 8 × 8 cells in float64.
inline std::string with_steps(const std::string& steps) {
  return "{grid: {shape: [8, 8]}, fields: {u: {}, v: {}}, steps: [" + steps + "]}";
}

inline std::string repeat(int times, const std::string& steps, const std::string& more = {}) {
  return text("{repeat: {times: ", times, ", steps: [", steps, "]", more, "}}");
}

inline std::string update(const std::string& field, const std::string& formula) {
  return "{update: {" + field + ": \"" + formula + "\"}}";
}

}  // namespace tessella::test
