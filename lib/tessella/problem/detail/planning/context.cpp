#include "tessella/problem/detail/planning/context.hpp"

#include <algorithm>

#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

Layout layout_of(const std::map<std::string, Binding>& bindings) {
  for (const auto& [name, binding] : bindings) {
    if (binding.layout) return *binding.layout;
  }
  return Layout::right;
}

/// The host program's own blocks, the user's cuts if the grid has those axes, or else the fastest.
Decomposition decompose(const Context& context, const Grid& grid) {
  const Order order = memory_order(context.layout, grid.rank, grid.shape);
  for (const auto& [name, bound] : context.bindings) {
    // Stacked Views that leave ranks without cells are meant to be spread.
    const bool serves = !bound.boxes.empty() && !(bound.is_stacked && std::ranges::any_of(bound.boxes, &Box3::empty));
    if (serves && bound.shape == grid.shape && bound.view.rank() == grid.rank) return {grid.shape, order, bound.boxes};
  }
  Index3 counts{1, 1, 1};
  std::copy_n(context.cuts.rbegin(), lesser<Index>(grid.rank, std::ssize(context.cuts)), std::rbegin(counts.values));
  const int ranks = context.comm().size();
  return volume(counts) == ranks ? Decomposition(grid.shape, order, counts)
                                 : Decomposition::fastest(grid.shape, order, ranks);
}

State with_parameters(const Model& model) {
  State state;
  state.definitions = &model.definitions;
  for (const Keys::Entry& entry : model.parameters.entries) {
    const long double value = ScalarFormula(state, std::get<Formula>(entry.value))(state);
    entry.key.blame([&] { state.scalars[state.claim_scalar(entry.key.word, Scalar::Kind::parameter)].value = value; });
  }
  return state;
}

/// With `from: t`, the first evolve begins at 0, and goes on where it has ended each time that a loop comes back to it.
void add_time(const Model& model, State& state) {
  const Step* first = model.first_evolve();
  if (first == nullptr) return;
  const Formula* from = first->keys.find<Formula>("from");
  const bool goes_on = from != nullptr && names_in(from->syntax).contains("t");
  state.add_time(*first, from != nullptr ? initial_value(state, *from, model.grid) : 0);
  if (goes_on) state.scalars[state.time].value = 0;
}

}  // namespace

Context::Context(const Model& given_model, const Space& given_space, const Communicator& comm,
                 const RunOptions& given_options, std::map<std::string, Binding> given_bindings)
    : model(given_model),
      options(given_options),
      space(given_space.with_portable_kernels(model.execution.portable)),
      channel(comm, space),
      bindings(std::move(given_bindings)),
      layout(model.execution.layout.value_or(layout_of(bindings))) {
  const State state = with_parameters(model);
  const auto whole = [&](const Formula& number, Index most) {
    return whole_from(number, ScalarFormula(state, number)(state), 1, most);
  };
  if (const auto& steps = model.execution.block_steps) block_steps = static_cast<int>(whole(*steps, 16));
  if (const auto& sides = model.execution.tile) {
    for (const Formula& side : sides->items) tile.push_back(whole(side, Index{1} << 30));
    if (tile.empty() || tile.size() > 3) sides->fail("a tile has 1 to 3 sides, but this has ", tile.size());
  }
  if (const auto& counts = model.execution.decomposition) {
    for (const Formula& count : counts->items) cuts.push_back(whole(count, 1 << 20));
    if (cuts.empty() || cuts.size() > 3) counts->fail("a decomposition has 1 to 3 numbers, but this has ", cuts.size());
  }
  files->protected_files.add(model.file, "the problem file");
}

Context Context::for_planning() const {
  Context planning = *this;
  planning.space = Space::for_planning(space.kind()).with_portable_kernels(space.is_portable());
  planning.channel = {comm(), planning.space};
  return planning;
}

State Context::initial_state() const {
  State state = with_parameters(model);
  state.batches = files->batches;
  add_time(model, state);
  for (const Declaration& declaration : model.fields) {
    const Word& name = declaration.name;
    Field& field = state.fields[name.blame([&] { return state.claim_field(name.word); })];
    field.declaration = &declaration;
    field.keeps_boundary = field.declares("boundary") || !model.is_written_first(name.word);
    if (field.declares("type")) field.declared = type_from(declaration.keys.word("type"));
    if (!declaration.is_bound) continue;
    field.binding = &bindings.at(name.word);
    field.declared = field.binding->view.type();
  }
  return state;
}

const Decomposition& Context::decomposition(const Grid& cells) const {
  const std::array<Index, 4> key{cells.rank, cells.shape[0], cells.shape[1], cells.shape[2]};
  const auto found = decompositions_.find(key);
  return (found != decompositions_.end() ? found : decompositions_.emplace(key, decompose(*this, cells)).first)->second;
}

Array Context::geometry(const FieldInfo& info) const {
  const Decomposition& blocks = decomposition(info.grid);
  return packed_array(nullptr, info.type, info.grid.rank, blocks.block(comm().rank()), blocks.order());
}

bool Context::is_restart_file(const Path& path) const {
  return !options.restart.empty() && normal_path(path) == normal_path(options.restart);
}

void Context::require_replaceable(const Path& path) const {
  files->protected_files.require_spared(path, ", or give the step 'overwrite: true'");
  if (is_restart_file(path)) fail("is the checkpoint that this run goes on from; write elsewhere");
}

void Context::warn(const std::string& warning) const {
  if (std::ranges::count(*warnings, warning) > 0) return;
  warnings->push_back(warning);
  if (options.warn) options.warn(warning);
}

Space::Kind chosen_space(const Model& model) {
  const auto& space = model.execution.space;
  if (!space) return has_device ? Space::Kind::device : Space::Kind::host;
  constexpr Space::Kind kinds[] = {Space::Kind::host, Space::Kind::device, Space::Kind::serial};
  const Space::Kind kind = kinds[space->choice({"openmp", "cuda", "serial"}, "a space")];
  if (!Space::built(kind) || lower_case(Space::for_planning(kind).name()) != space->word)
    space->fail("this build has no space '", space->word, "': its Kokkos has ", joined(built_spaces()));
  return kind;
}

}  // namespace tessella::detail
