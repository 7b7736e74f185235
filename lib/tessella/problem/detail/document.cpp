#include "tessella/problem/detail/document.hpp"

#include <algorithm>

#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

constexpr int format_version = 1;

const Node& section(const Document& document, const char* key) {
  static const Node absent;
  const Node* found = document.root.find(key);
  return found != nullptr ? *found : absent;
}

int space_choice(const Node& node) { return node.choice({"auto", "openmp", "cuda", "serial"}, "a space"); }

Layout layout_of_bindings(const Document& document) {
  for (const auto& [name, binding] : document.bindings) {
    if (!binding.boxes.empty()) break;  // the ranks must agree, whatever their Views are like
    const Array& array = binding.array;
    const Order left = memory_order(Layout::left, array.rank, array.box.end);
    if (left != memory_order(Layout::right, array.rank, array.box.end))
      return memory_order(array) == left ? Layout::left : Layout::right;
  }
  return Layout::right;
}

}  // namespace

const std::vector<Key> problem_keys{
    {"version", "of the problem format; a higher one than tessella's is refused", false},
    {"execution", "where and how the problem runs", false},
    {"grid", "what a field does not say or bring", false},
    {"parameters", "names for numbers; --set changes them", false},
    {"fields", "the arrays that the problem begins with", false},
    {"steps", "what is done, in order", false}};
const std::vector<Key> execution_keys{
    {"space", "auto (default), openmp, cuda or serial", false},
    {"layout", "right (default) or left; changes speed only", false},
    {"tile", "auto (default), or a side for each axis; changes speed only", false},
    {"block_steps", "auto (default), or the passes of a repeat to take at once; changes speed only", false},
    {"flush_subnormals", "true makes the host treat subnormal numbers as 0", false}};
const std::vector<Key> grid_keys{{"shape", "the length of each axis", false},
                                 {"spacing", "the distance between cells; default 1", false},
                                 {"origin", "the first cell's position; default 0", false}};

Document make_document(Node root, const std::filesystem::path& file, const std::vector<std::string>& settings) {
  if (root.kind == Node::Kind::empty) root.fail("the problem is empty: it needs 'fields' and 'steps'");
  root.map("a problem, with the keys 'fields' and 'steps'");
  for (const std::string& setting : settings) apply_setting(root, setting);
  // First, because a later version may have keys that this one does not know.
  if (const Node* version = root.find("version")) {
    Context context;
    State state;
    const Index number = Setup(context, state, root).fixed_whole(*version, 1, longest_axis);
    if (number > format_version)
      version->fail("this problem has version ", number, ", but this tessella reads up to version ", format_version);
  }
  root.allow_keys(names_of(problem_keys), "a problem");
  Document document{.root = std::move(root), .file = file};
  section(document, "execution").allow_keys(names_of(execution_keys), "execution");
  section(document, "grid").allow_keys(names_of(grid_keys), "the grid");
  section(document, "parameters").map("names with their numbers");
  section(document, "fields").map("names with their declarations");
  return document;
}

void add_binding(Document& document, const std::string& name, Binding binding) {
  for (const auto& [other, bound] : document.bindings) {
    // Views with gaps are copied, so they may interleave, as the components of a vector field do.
    const bool interleaved =
        !is_packed(bound.array) && !is_packed(binding.array) && bound.array.data != binding.array.data;
    if (other != name && (bound.writable || binding.writable) && overlap(bound.array, binding.array) && !interleaved) {
      fail("the Views that are bound to '", other, "' and '", name, "' overlap");
    }
  }
  document.bindings[name] = std::move(binding);
}

bool has_step(const Document& document, const std::string& kind) {
  const auto in = [&](const auto& self, const Node& owner) -> bool {
    const Node* steps = owner.find("steps");
    return steps != nullptr && std::any_of(steps->items.begin(), steps->items.end(), [&](const Node& step) {
             return step.find(kind) != nullptr || (step.is_map() && !step.items.empty() && self(self, step.items[0]));
           });
  };
  return in(in, document.root);
}

void read_parameters(const Document& document, Context& context, State& state) {
  const Node& parameters = section(document, "parameters");
  for (std::size_t i = 0; i < parameters.keys.size(); ++i) {
    const long double value = Setup(context, state, parameters).fixed_number(parameters.items[i]);
    parameters.keys[i].blame(
        [&] { state.scalars[state.claim_scalar(parameters.keys[i].word, Scalar::Kind::parameter)].value = value; });
  }
}

Space::Kind chosen_space(const Document& document) {
  const Node* space = section(document, "execution").find("space");
  const int choice = space != nullptr ? space_choice(*space) : 0;
  if (choice == 0) return has_device ? Space::Kind::device : Space::Kind::host;
  constexpr Space::Kind kinds[] = {Space::Kind::host, Space::Kind::device, Space::Kind::serial};
  const Space::Kind kind = kinds[choice - 1];
  if (!Space::built(kind) || lower_case(Space::for_planning(kind).name()) != space->word) {
    space->fail("this build has no space '", space->word, "': its Kokkos has ", joined(built_spaces()));
  }
  return kind;
}

void read_execution(const Document& document, Context& context, State& state) {
  const Node& execution = section(document, "execution");
  Setup setup(context, state, execution);
  if (const Node* space = execution.find("space")) space_choice(*space);
  const Node* layout = execution.find("layout");
  context.layout = layout != nullptr ? static_cast<Layout>(layout->choice({"right", "left"}, "a layout"))
                                     : layout_of_bindings(document);
  if (const Node* flush = execution.find("flush_subnormals")) context.flush_subnormals = flush->flag();
  if (const Node* steps = execution.find("block_steps"); steps != nullptr && steps->word != "auto")
    context.block_steps = static_cast<int>(setup.fixed_whole(*steps, 1, 16));
  if (const Node* tile = execution.find("tile"); tile != nullptr && tile->word != "auto") {
    for (const Node& side : tile->is_list() ? tile->items : std::vector{*tile})
      context.tile.push_back(setup.fixed_whole(side, 1, Index{1} << 30));
    if (context.tile.empty() || context.tile.size() > 3)
      tile->fail("a tile has 1 to 3 sides, but this has ", context.tile.size());
  }
  context.input_folder = document.file.parent_path();
  context.grid = document.root.find("grid");
  if (context.grid == nullptr || default_grid(setup)) return;
  for (std::size_t i = 0; i < context.grid->keys.size(); ++i) {
    const Node& value = context.grid->items[i];
    Grid grid(value.is_list() ? std::clamp(static_cast<int>(value.items.size()), 1, 3) : 1, {1, 1, 1});
    set_positions_from(setup, {Node::Kind::map, {}, {}, {value}, {context.grid->keys[i]}}, grid);
  }
}

}  // namespace tessella::detail
