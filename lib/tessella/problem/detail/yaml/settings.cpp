#include <algorithm>
#include <charconv>

#include "tessella/formula/detail/parse/syntax.hpp"
#include "tessella/problem/detail/yaml/node.hpp"

// Changes to a problem from the command line.
namespace tessella::detail {
namespace {

void erase_key(Node& map, std::string_view key) {
  const Node* found = map.find(key);
  if (found == nullptr) return;
  const auto at = found - map.items.data();
  map.keys.erase(map.keys.begin() + at);
  map.items.erase(map.items.begin() + at);
}

Node& child(Node& parent, const Node& name) {
  if (parent.is_list()) {
    std::size_t index = 0;
    const char* end = name.word.data() + name.word.size();
    if (std::from_chars(name.word.data(), end, index).ptr != end || index >= parent.items.size()) {
      name.fail("'", name.word, "' is no position in a list of ", parent.items.size(), "; they count from 0");
    }
    return parent.items[index];
  }
  if (parent.is_scalar()) name.fail("'", parent.word, "' is a single value, so it has no '", name.word, "'");
  parent.kind = Node::Kind::map;
  if (Node* found = parent.find(name.word)) return *found;
  parent.keys.push_back(name);
  return parent.items.emplace_back(Node{.place = name.place});
}

void require_key(const Node* map, const Node& name, const char* what) {
  if (map != nullptr && map->find(name.word) != nullptr) return;
  std::vector<std::string> known;
  for (std::size_t i = 0; map != nullptr && i < map->keys.size(); ++i) known.push_back(map->keys[i].word);
  name.fail("the problem has no ", what, " '", name.word, "'", suggestion(name.word, known));
}

}  // namespace

void apply_setting(Node& root, const std::string& setting, const std::string& flag) {
  const std::string source = flag.empty() ? "--set " + setting : flag;
  const Node whole{Node::Kind::scalar, {std::make_shared<const std::string>(source)}};
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos) whole.fail("expected NAME=VALUE");
  const auto word = [&](std::string content) { return Node{whole.kind, whole.place, std::move(content)}; };
  std::vector<Node> path;
  for (std::size_t begin = 0, end = 0; begin <= equals; begin = end + 1) {
    end = std::min(setting.find('.', begin), equals);
    if (end == begin) whole.fail("expected a parameter's name or a dotted path before the '='");
    path.push_back(word(setting.substr(begin, end - begin)));
  }
  if (path.size() == 1) path.insert(path.begin(), word("parameters"));
  if (path[0].word == "parameters") require_key(root.find("parameters"), path[1], "parameter");
  if (path[0].word == "fields" && path.size() > 2) require_key(root.find("fields"), path[1], "field");

  Node* parent = &root;
  for (std::size_t i = 0; i + 1 < path.size(); ++i) parent = &child(*parent, path[i]);
  const bool names_file = path.back().word == "file";
  if (names_file && path.size() == 3 && path[0].word == "fields" && parent->find("file") == nullptr) {
    // Real data takes the place of what the problem made up.
    for (const char* key : {"init", "values", "like"}) erase_key(*parent, key);
    if (const Node* shape = parent->find("shape"); shape != nullptr && shape->place.line > 0)
      erase_key(*parent, "shape");
  }
  const std::string value = setting.substr(equals + 1);
  const bool structured = !names_file && (value.starts_with('[') || value.starts_with('{') || value.starts_with('"') ||
                                          value.starts_with('\''));
  child(*parent, path.back()) = structured ? parse_yaml(value, source, false) : word(value);
}

}  // namespace tessella::detail
