#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tessella/problem/detail/model/place.hpp"

// A problem file as a tree whose every part knows where it was written. Only this folder sees it.
namespace tessella::detail {

inline constexpr std::size_t largest_problem_bytes = std::size_t{8} << 20;
inline constexpr int deepest_problem = 64;
/// After aliases are expanded.
inline constexpr std::size_t most_problem_nodes = 2'000'000;

struct Node {
  enum class Kind { empty, scalar, list, map };

  Kind kind = Kind::empty;
  Place place{};
  std::string word{};
  std::vector<Node> items{};  ///< of a list, or a map's values
  std::vector<Node> keys{};

  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  bool is_scalar() const { return kind == Kind::scalar; }

  /// Null if this is no map, or lacks the key.
  const Node* find(std::string_view key) const;
  Node* find(std::string_view key);
  const Node& at(std::string_view key) const;
  const Node& key(std::string_view name) const;

  // These refuse a node of another kind. `what` says what should stand there.
  const std::string& scalar(std::string_view what) const;
  const std::vector<Node>& list(std::string_view what) const;
  /// An empty node counts as a map without keys.
  const Node& map(std::string_view what) const;
  void allow_keys(const std::vector<std::string>& known, std::string_view owner) const;
  [[noreturn]] void expected(std::string_view what) const;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    place.fail(parts...);
  }
};

/// `source` names the text in messages. Without `numbered`, places have no line.
Node parse_yaml(const std::string& yaml, const std::string& source, bool numbered = true);
Node load_yaml(const std::filesystem::path& file);

/// Applies "NAME=VALUE", where NAME is a parameter or a dotted path. Messages name `flag`, or else --set.
void apply_setting(Node& root, const std::string& setting, const std::string& flag = {});

}  // namespace tessella::detail
