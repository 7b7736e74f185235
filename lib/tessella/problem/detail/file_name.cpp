#include "tessella/problem/detail/file_name.hpp"

#include <algorithm>

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

FileName::FileName(Setup& setup, const Node& node) : folder_(setup.context.output_folder), parts_(1) {
  const std::string& pattern = node.scalar("a file's name");
  if (pattern.empty() || pattern.find('\0') != std::string::npos) node.expected("a file's name");
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t close = pattern[at] == '{' ? pattern.find('}', at) : std::string::npos;
    const std::string inside = close != std::string::npos ? pattern.substr(at + 1, close - at - 1) : "";
    const std::string name = inside.substr(0, inside.find(':'));
    if (!is_name(name)) {
      parts_.back().before += pattern[at];
      continue;
    }
    const auto found = setup.state.find(name);
    if (!found && name == "step") node.fail("{step} has a value only inside a repeat");
    if (!found) node.fail("in the file's name: ", not_found("name", name, setup.state.all_names()));
    if (found->is_field || setup.state.scalars[found->number].kind == Scalar::Kind::histogram)
      node.fail("'", name, "' is ", setup.state.describe(*found), ", so it cannot stand in a file's name");
    std::string width = inside.substr(std::min(inside.size(), name.size() + 1));
    if (width.ends_with('d')) width.pop_back();
    if (width.size() > 3 || width.find_first_not_of("0123456789") != std::string::npos)
      node.fail("after the colon stands a width, as in {", name, ":04}");
    parts_.back().scalar = found->number;
    parts_.back().width = width.empty() ? 0 : std::stoul(width);
    parts_.emplace_back();
    at = close;
  }
  if (setup.space().can_run()) return;
  const Path path = example(setup.state);
  node.blame([&] { with_path(path, [&] { require_writable(path); }); });
}

std::string FileName::own_part(const State& state, bool lenient) const {
  std::string name;
  for (const Part& part : parts_) {
    name += part.before;
    if (part.scalar < 0) continue;
    const std::string digits =
        number_text(lenient && !state.scalars[part.scalar].value ? 0 : state.scalar_value(part.scalar));
    name += std::string(digits).insert(digits.starts_with('-') ? 1 : 0,
                                       part.width - std::min(part.width, digits.size()), '0');
  }
  return name;
}

}  // namespace tessella::detail
