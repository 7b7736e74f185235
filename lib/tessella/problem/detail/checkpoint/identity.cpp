#include "tessella/problem/detail/checkpoint/identity.hpp"

#include <algorithm>
#include <set>

#include "tessella/io/detail/words.hpp"
#include "tessella/problem/detail/scalar_formula.hpp"

namespace tessella::detail {
namespace {

class Flattener {
 public:
  explicit Flattener(const State& state) : state_(state) {}

  void add(const Node& node, const std::string& path) {
    if (node.is_scalar()) return add_word(node.word, path);
    if (node.items.empty()) identity.values[path] = "";
    // A long list of numbers stays one entry.
    if (node.is_list() &&
        std::all_of(node.items.begin(), node.items.end(), [](const Node& item) { return item.is_scalar(); })) {
      std::string all;
      for (const Node& item : node.items) all += (all.empty() ? "" : ",") + spelling(item.word);
      identity.values[path] = "[" + all + "]";
      return;
    }
    for (std::size_t i = 0; i < node.items.size(); ++i)
      add(node.items[i], text(path, '.', node.is_map() ? node.keys[i].word : text(i)));
  }

  void add_steps(const Node& list, const std::string& list_path) {
    for (std::size_t i = 0; i < list.items.size(); ++i) {
      const std::string& kind = list.items[i].keys[0].word;
      const Node& keys = list.items[i].items[0];
      const std::string path = text(list_path, '.', i, '.', kind);
      const int number = steps_++;
      identity.values[path] = "a step";
      const Node* body = kind == "repeat" || kind == "for" ? keys.find("steps") : nullptr;
      if (body != nullptr) add_steps(*body, path + ".steps");
      for (std::size_t k = 0; k < keys.keys.size() && kind != "checkpoint"; ++k) {
        const std::string& key = keys.keys[k].word;
        if (key == "overwrite" || key == "may_diverge" || key == "net_source") {
          if (kind == "write" || kind == "solve" || body != nullptr) continue;  // they only lift a refusal
        }
        if (const auto times = kind == "repeat" && key == "times" ? fixed_value(keys.items[k]) : std::nullopt) {
          identity.times[path + ".times"] = {*times, number, steps_, keys.find("until") != nullptr};
        } else if (&keys.items[k] != body) {
          add(keys.items[k], text(path, '.', key));
        }
      }
    }
  }

  /// Those that something other than a `times` mentions.
  void add_parameters() {
    for (const Scalar& scalar : state_.scalars) {
      if (scalar.kind == Scalar::Kind::parameter && mentioned_.contains(scalar.name))
        identity.values["parameters." + scalar.name] = text(scalar.value.value_or(0));
    }
  }

  Identity identity;

 private:
  void add_word(const std::string& word, const std::string& path) { identity.values[path] = spelling(word); }

  /// One spelling for a number, and none of a formula's spaces.
  std::string spelling(std::string word) {
    if (const auto number = cell_in(word)) return text(*number);
    mentioned_.merge(names_in({.word = word}));
    std::erase_if(word, [](char c) { return blanks.find(c) != std::string_view::npos; });
    return word;
  }

  std::optional<double> fixed_value(const Node& node) const {
    try {
      return ScalarFormula(state_, node)(state_);
    } catch (const Error&) {
      return std::nullopt;  // it names a loop variable or a result
    }
  }

  const State& state_;
  std::set<std::string> mentioned_;
  int steps_ = 0;
};

}  // namespace

Identity identity_of(const Document& document, const Context& context, const State& state) {
  Flattener flattener(state);
  flattener.identity.values["execution.flush_subnormals"] = context.flush_subnormals ? "true" : "false";
  for (const char* section : {"grid", "fields"}) {
    if (const Node* node = document.root.find(section)) flattener.add(*node, section);
  }
  if (const Node* steps = document.root.find("steps")) flattener.add_steps(*steps, "steps");
  flattener.add_parameters();
  return flattener.identity;
}

Identity with_reading_keys(Identity then, const Identity& now) {
  for (const auto& [path, value] : now.values) {
    const std::string key = path.substr(path.rfind('.') + 1);
    for (const char* added : {"spacing", "length_unit", "calibration", "decimal", "series", "channel", "skip_rows"}) {
      if (path.starts_with("fields.") && key == added) then.values.emplace(path, value);
    }
  }
  return then;
}

void require_continuation(const Identity& then, const Identity& now, int position) {
  const auto differ = [](const std::string& path, const auto&... how) {
    fail("is from a different problem: ", path, how...);
  };
  for (const auto& [path, value] : then.values) {
    const auto found = now.values.find(path);
    if (found == now.values.end()) differ(path, " was ", in_quotes(value), " there, and is missing here");
    if (found->second != value)
      differ(path, " was ", in_quotes(value), " there, and is ", in_quotes(found->second), " here");
  }
  for (const auto& [path, value] : now.values) {
    if (!then.values.contains(path)) differ(path, " is ", in_quotes(value), " here, and was missing there");
  }
  for (const auto& [path, loop] : now.times) {
    const double before = then.times.contains(path) ? then.times.at(path).times : loop.times;
    const bool ended = position == loop.step || position >= loop.end;
    if (loop.times < before || (loop.times > before && ended && !loop.has_until)) {
      differ(path, " was ", before, " there, and is ", loop.times, " here",
             loop.times < before ? "; it may only grow" : ", but that loop had ended by then");
    }
  }
}

}  // namespace tessella::detail
