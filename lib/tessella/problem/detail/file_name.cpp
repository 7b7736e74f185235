#include "tessella/problem/detail/file_name.hpp"

#include <glob.h>

#include <algorithm>

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

FileName::FileName(Setup& setup, const Node& node) : folder_(setup.context.output_folder), parts_(1), node_(&node) {
  const std::string& pattern = node.scalar("a file's name");
  if (pattern.empty() || pattern.find('\0') != std::string::npos) node.expected("a file's name");
  const bool in_home = pattern.starts_with("~/");
  if (in_home) parts_[0].before = node.blame([] { return with_home("~/").string(); });
  for (std::size_t at = in_home ? 2 : 0; at < pattern.size(); ++at) {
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
}

bool FileName::has_results(const State& state) const {
  return std::any_of(parts_.begin(), parts_.end(), [&](const Part& part) {
    return part.scalar >= 0 && state.scalars[part.scalar].kind == Scalar::Kind::result;
  });
}

void FileName::guard(Setup& setup, std::function<void(const Path&)> require_harmless) {
  if (setup.comm().is_root()) require_harmless_ = require_harmless;
  if (setup.space().can_run()) return;
  for (const Loop& loop : setup.state.loops) {
    if (!loop.repeats && mentions(loop.variable)) setup.depend_on(loop.variable);
  }
  const Path path = example(setup.state);
  node_->blame([&] {
    with_path(path, [&] {
      require_writable(path);
      if (!has_results(setup.state)) require_harmless(path);
    });
  });
}

Path FileName::claim(const State& state) const {
  Path path = (*this)(state);
  if (require_harmless_ && path != *claimed_) with_path(path, [&] { require_harmless_(path); });
  *claimed_ = path;
  return path;
}

void require_replaceable(const Context& context, const Path& path, const std::string& way_out) {
  context.protected_files.require_spared(path, way_out);
  if (!context.restart.empty() && normal_path(path) == normal_path(context.restart))
    fail("is the checkpoint that this run goes on from; write elsewhere");
}

const Node* claim_dataset(Setup& setup, const Path& path, const std::string& content) {
  const auto& [step, other] = setup.context.written.try_emplace(normal_path(path), &setup.keys, content).first->second;
  if (other != content)
    fail("would lose ", other, ", which line ", step->place.line,
         " writes there, as each write replaces a whole file; give each a file of its own, or say 'overwrite: true'");
  return step;
}

std::vector<Path> files_named(const Path& folder, const Node& name) {
  const std::string given = (folder / with_home(name.word)).string();
  std::string pattern;
  for (std::size_t at = 0; at < given.size(); ++at) {
    const std::size_t close = given[at] == '{' ? given.find('}', at) : std::string::npos;
    pattern += close != std::string::npos ? "*" : (given[at] == '/' ? "/" : std::string{'\\', given[at]});
    if (close != std::string::npos) at = close;
  }
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  glob(pattern.c_str(), 0, nullptr, &found);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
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
