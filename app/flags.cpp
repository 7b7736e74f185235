#include <tuple>

#include "commands.hpp"

// Flags become settings, so that they are checked as the file's own keys are.
namespace tessella::app {

Problem with_flags(Problem problem, const Arguments& arguments) {
  const auto apply = [&](const std::string& key, const std::string& given, const std::string& value) {
    if (!given.empty()) problem.set("execution." + key + "=" + value, "--" + key + " " + given);
  };
  apply("space", arguments.space, arguments.space);
  apply("layout", arguments.layout, arguments.layout);
  const auto as_list = [](const std::string& given) {
    return given == "auto" || given.starts_with('[') ? given : "[" + given + "]";
  };
  apply("tile", arguments.tile, as_list(arguments.tile));
  apply("decomposition", arguments.decomposition, as_list(arguments.decomposition));
  return problem;
}

Problem load_problem(const Arguments& arguments) {
  Problem problem = with_flags(Problem::load(arguments.subject, arguments.settings), arguments);
  std::ignore = problem.space();
  return problem;
}

}  // namespace tessella::app
