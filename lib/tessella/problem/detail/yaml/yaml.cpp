#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "tessella/problem/detail/yaml/node.hpp"

// Builds the tree from yaml-cpp's events: its own nodes hide repeated keys, and expand aliases without bound.
namespace tessella::detail {
namespace {

/// Where a sign follows a space and has none after it, as in [1 -1].
std::size_t loose_sign(const std::string& word) {
  for (std::size_t at = 1; at + 1 < word.size(); ++at) {
    const std::size_t before = word.find_last_not_of(' ', at - 1);
    const bool follows_value =
        before < at - 1 && std::string_view("+-*/^%(<>=").find(word[before]) == std::string_view::npos;
    if ((word[at] == '-' || word[at] == '+') && follows_value && word[at + 1] != ' ') return at;
  }
  return std::string::npos;
}
bool lacks_comma(const std::string& word) { return loose_sign(word) != std::string::npos; }
std::string with_comma(std::string word) { return word.insert(loose_sign(word) - 1, ","); }

/// Throws at the first blank that looks like a space and is none: a tab that indents, or a no-break space that stands
/// where YAML needs a space. What YAML would make of those says nothing of the cause.
void require_plain_spaces(const std::string& yaml, const Place& start, bool tabs) {
  std::istringstream lines(yaml);
  Place place = start;
  for (std::string line; std::getline(lines, line); place.line += place.line > 0 ? 1 : 0) {
    line.resize(std::min({line.size(), line.find(" #"), line.starts_with('#') ? 0 : line.size()}));
    const std::size_t indent = line.find_first_not_of(" \t\r");
    const std::size_t tab =
        tabs && indent != std::string::npos && line.find('\t') < indent ? line.find('\t') : std::string::npos;
    const std::size_t hard = line.find("\u00a0");
    const bool separates =
        hard != std::string::npos &&
        (tabs || hard == indent || std::string_view(":-, {[").find(line[hard - 1]) != std::string_view::npos);
    place.column = static_cast<int>(separates ? hard : tab) + 1;
    if (separates)
      Node{.place = place}.fail("this is a no-break space, as a copy from a web page may have; type a plain space");
    if (tab != std::string::npos)
      Node{.place = place}.fail("this line is indented by a tab, but YAML takes only spaces there");
  }
}

class Builder final : public YAML::EventHandler {
 public:
  Builder(const std::string& source, bool numbered)
      : source_(std::make_shared<const std::string>(source)), numbered_(numbered) {
    root.place = place({});
  }

  Place place(const YAML::Mark& mark) const {
    return {source_, numbered_ ? std::max(mark.line, 0) + 1 : 0, std::max(mark.column, 0) + 1};
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({{Node::Kind::empty, place(mark)}, anchor});
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const Node node{Node::Kind::scalar, place(mark), value};
    const bool plain = tag == "?";
    if (plain && !open_.empty() && open_.back().node.is_list() && lacks_comma(value))
      node.fail("'", value, "' may lack a comma: write ", with_comma(value),
                " for two values, or put one formula in quotes");
    add({node, anchor, 1 + value.size() / 64});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Node{.place = place(mark)}.fail("an alias cannot stand inside its own anchor");
    count(found->second.nodes, mark);
    require_depth(found->second.depth, mark);
    add({found->second.node, YAML::NullAnchor, found->second.nodes, found->second.depth});
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    settle_keys(open_.back().node);
    close();
  }

  Node root;

 private:
  struct Part {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t nodes = 1;
    std::size_t depth = 0;
  };

  void count(std::size_t nodes, const YAML::Mark& mark) {
    copied_ += nodes;
    if (copied_ > most_problem_nodes)
      Node{.place = place(mark)}.fail("anchors and aliases expand to more than the limit of ", most_problem_nodes,
                                      " values");
  }
  void require_depth(std::size_t more, const YAML::Mark& mark) const {
    if (open_.size() + more > deepest_problem)
      Node{.place = place(mark)}.fail("lists and maps nest deeper than the limit of ", deepest_problem);
  }

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    require_depth(1, mark);
    open_.push_back({{kind, place(mark)}, anchor, 1, 1});
    last_ = mark;
  }
  void close() {
    Part done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done));
  }

  void add(Part part) {
    if (part.anchor != YAML::NullAnchor) {
      count(part.nodes, last_);
      anchors_[part.anchor] = part;
    }
    if (open_.empty()) {
      if (root.kind != Node::Kind::empty && part.node.kind != Node::Kind::empty)
        part.node.fail("a second document begins here, but a problem file holds one");
      if (part.node.kind != Node::Kind::empty) root = std::move(part.node);
      return;
    }
    Part& parent = open_.back();
    parent.nodes += part.nodes;
    parent.depth = std::max(parent.depth, part.depth + 1);
    Node& into = parent.node;
    if (into.is_map() && into.keys.size() == into.items.size()) {
      part.node.scalar("a key");
      into.keys.push_back(std::move(part.node));
      return;
    }
    // yaml-cpp places a missing value at whatever follows it.
    if (into.is_map() && part.node.kind == Node::Kind::empty) part.node.place = into.keys.back().place;
    into.items.push_back(std::move(part.node));
  }

  /// Refuses repeated keys, and lets `<<` bring the keys that the map lacks.
  static void settle_keys(Node& map) {
    std::map<std::string, Place> seen;
    for (const Node& key : map.keys) {
      const auto [first, added] = seen.try_emplace(key.word, key.place);
      if (!added)
        key.fail("the key '", key.word, "' is repeated: it stands on line ", first->second.line, " and on line ",
                 key.place.line);
    }
    Node* merge = map.find("<<");
    if (merge == nullptr) return;
    const std::vector<Node> sources = merge->is_list() ? merge->items : std::vector{*merge};
    const auto at = merge - map.items.data();
    map.keys.erase(map.keys.begin() + at);
    map.items.erase(map.items.begin() + at);
    for (const Node& source : sources) {
      for (std::size_t i = 0; i < source.map("a map to merge").keys.size(); ++i) {
        if (!seen.try_emplace(source.keys[i].word).second) continue;
        map.keys.push_back(source.keys[i]);
        map.items.push_back(source.items[i]);
      }
    }
  }

  std::shared_ptr<const std::string> source_;
  bool numbered_;
  std::vector<Part> open_;
  std::map<YAML::anchor_t, Part> anchors_;
  std::size_t copied_ = 0;
  YAML::Mark last_;
};

}  // namespace

Node parse_yaml(const std::string& yaml, const std::string& source, bool numbered) {
  Builder builder(source, numbered);
  if (yaml.size() > largest_problem_bytes) {
    builder.root.fail("the problem is larger than the limit of ", bytes_text(largest_problem_bytes),
                      "; keep arrays in data files");
  }
  const bool wide = yaml.starts_with("\xff\xfe") || yaml.starts_with("\xfe\xff");
  if (!wide && yaml.find('\0') != std::string::npos)
    builder.root.fail("this is not a text file, so it is no problem file");
  require_plain_spaces(yaml, builder.place({}), false);
  std::istringstream stream(yaml);
  try {
    YAML::Parser parser(stream);
    // After some stray characters yaml-cpp reports empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 100) builder.root.fail("not valid YAML: a stray character stands outside any list or map");
    }
  } catch (const YAML::Exception& error) {
    require_plain_spaces(yaml, builder.place({}), true);
    const bool in_braces = error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW;
    Node{.place = builder.place(error.mark)}.fail(
        "not valid YAML: ", error.msg,
        in_braces ? "; inside braces, a formula with commas or brackets needs quotes" : "");
  }
  return std::move(builder.root);
}

Node load_yaml(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string yaml;
  char part[1 << 16];
  while (yaml.size() <= largest_problem_bytes && stream.read(part, sizeof part).gcount() > 0)
    yaml.append(part, stream.gcount());
  if (!stream.is_open() || stream.bad())
    throw InputError(text(file.string(), ": cannot be read: ", std::strerror(errno)));
  // YAML allows a lone CR as a line break, but yaml-cpp does not.
  if (yaml.find('\n') == std::string::npos) std::replace(yaml.begin(), yaml.end(), '\r', '\n');
  return parse_yaml(yaml, file.string());
}

}  // namespace tessella::detail
