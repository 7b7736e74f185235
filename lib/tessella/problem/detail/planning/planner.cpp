#include "tessella/problem/detail/planning/planner.hpp"

#include <algorithm>

#include "tessella/io/detail/transfer.hpp"
#include "tessella/problem/detail/planning/halo_inputs.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"
#include "tessella/problem/detail/planning/tiles.hpp"

namespace tessella::detail {
namespace {

constexpr Index most_small_cells = Index{1} << 25;

void require_fits_view(const Word& name, const Field& target, const FieldInfo& info) {
  if (!target.binding->view.access().writable)
    name.fail("'", name.word, "' is bound to a const View, so no step can change it");
  const FieldInfo& bound = target.now();
  const FieldInfo kept = info.as(target.declares("type") ? bound.type : info.type);
  if (kept.text() != bound.text())
    name.fail("'", name.word, "' is bound to a View of ", bound.text(), ", but this step would make it ", kept.text());
}

}  // namespace

std::vector<Path> FileOutput::paths(const State& state, FileName::Unknown unknown) const {
  std::vector<Path> all(slices);
  for (Index slice = 0; slice < slices; ++slice) all[slice] = name.path(state, unknown, slice);
  if (const Path next = name.has_slices() ? name.path(state, unknown, slices) : Path(); stamp_of(next) != FileStamp{})
    name.pattern().fail(
        "'", next.string(),
        "' is left from a longer stack, and would pass for a slice of this one; delete that stack, or write elsewhere");
  return all;
}

bool Contract::holds(const State& state) const {
  const auto same_info = [&](const auto& entry) {
    const auto& now = state.fields[entry.first].info;
    // A field that the step itself has made since is as good as none.
    return now == entry.second || (!entry.second && std::ranges::any_of(writes, [&](const Write& write) {
             return write.field == entry.first && write.info == now;
           }));
  };
  const auto same_version = [&](const auto& entry) { return state.fields[entry.first].version == entry.second; };
  const auto same_value = [&](const auto& entry) { return state.scalars[entry.first].foreseen() == entry.second; };
  return std::ranges::all_of(infos, same_info) && std::ranges::all_of(versions, same_version) &&
         std::ranges::all_of(values, same_value);
}

void Planner::depend_on(int scalar) { contract.values.emplace_back(scalar, state.scalars[scalar].foreseen()); }

std::optional<long double> Planner::number(const Formula& formula) {
  if (formula.literal) return formula.literal;
  const ScalarFormula bound(state, formula);
  for (const int scalar : bound.scalars()) depend_on(scalar);
  return space().can_run() || bound.ready(state) ? std::optional(bound(state)) : std::nullopt;
}

long double Planner::fixed_number(const Formula& formula) {
  ScalarFormula(state, formula).require_fixed(state);
  return number(formula).value_or(0);
}

Index Planner::fixed_whole(const Formula& formula, Index least, Index most) {
  return whole_from(formula, fixed_number(formula), least, most);
}

Index Planner::whole(const Formula& formula, Index least, Index most) {
  return whole_from(formula, number(formula).value_or(std::clamp<Index>(1, least, most)), least, most);
}

int Planner::field(const Word& name) const {
  const auto found = state.find(name.word);
  if (const Definition* defined = context.model.definitions.find(name.word)) {
    name.fail("'", name.word, "' is ", defined->kind(), ", not one field; ",
              defined->is_field ? "name a component, such as " + defined->texts[0]->text
                                : "make a field of it with 'update' first");
  }
  if (!found && name.word.find_first_of("<>=*+( ") != std::string::npos)
    name.fail("this takes a field's name, not the formula '", name.word, "'; make a field of it with 'update' first");
  if (!found) name.fail(not_found("field", name.word, state.all_names()));
  if (!found->is_field) name.fail("'", name.word, "' is ", state.describe(*found), ", not a field");
  return found->number;
}

int Planner::read(int field) {
  contract.reads.push_back(field);
  contract.infos.emplace_back(field, state.fields[field].info);
  return static_cast<int>(contract.reads.size()) - 1;
}

FieldInfo Planner::input(const std::string& key) {
  const int number = field(keys.word(key));
  read(number);
  return state.fields[number].now();
}

Field& Planner::target(const Word& name) {
  const int number = name.blame([&] { return state.claim_field(name.word); });
  contract.infos.emplace_back(number, state.fields[number].info);
  return state.fields[number];
}

std::optional<Type> Planner::declared_type(const std::string& key) const {
  const auto found = std::ranges::find(state.fields, keys.word(key).word, &Field::name);  // it may have no cells yet
  return found != state.fields.end() ? found->declared : std::nullopt;
}

Contract::Write& Planner::write(const Word& name, FieldInfo info) {
  const int number = name.blame([&] { return state.claim_field(name.word); });
  const Field& field = state.fields[number];
  if (field.binding != nullptr) require_fits_view(name, field, info);
  // A boundary that the field declares wins over the input's, unless the step reshapes that very field.
  if (field.declares("boundary") && field.info && field.info->grid.rank == info.grid.rank &&
      std::ranges::count(contract.reads, number) == 0) {
    info.rules = field.info->rules;
    info.rule_basis = field.info->rule_basis;
  }
  return contract.writes.emplace_back(Contract::Write{number, std::move(info), -1, {gaps}});
}

int Planner::result(const Word& name, const std::string& suffix, Scalar::Kind kind) {
  const int number = name.blame([&] { return state.claim_scalar(name.word + suffix, kind); });
  state.scalars[number].estimate.reset();
  const Loop* loop = state.loops.empty() ? nullptr : &state.loops.back();
  state.scalars[number].made_over =
      loop == nullptr ? "" : (loop->step->evolves() ? "t" : state.scalars[loop->variable].name);
  return contract.results.emplace_back(number);
}

std::shared_ptr<const SmallArray> Planner::cells(const CellsValue& given, long double (*stand_in)(Index)) {
  if (!given.field) {
    SmallArray listed{given.rank, given.shape, {}};
    for (const Formula& cell : given.numbers) listed.values.push_back(number(cell).value_or(1));
    return std::make_shared<const SmallArray>(std::move(listed));
  }
  const int number = field(*given.field);
  const Field& source = state.fields[number];
  const Grid& grid = source.now().grid;
  const Index count = volume(grid.shape);
  if (count > most_small_cells)
    given.fail("'", source.name, "' has ", count, " cells, but an element or a kernel has at most ", most_small_cells);
  contract.versions.emplace_back(number, source.version);
  if (source.known) return source.known;
  if (space().can_run()) return std::make_shared<const SmallArray>(download_cells(context, source));
  SmallArray made{grid.rank, grid.shape, {}};
  for (Index i = 0; i < count; ++i) made.values.push_back(stand_in(i));
  return std::make_shared<const SmallArray>(std::move(made));
}

Index3 Planner::tile(const Grid& grid, const std::string& operation) {
  if (contract.tuning) return contract.tuning->rank == grid.rank ? contract.tuning->tile : Index3{};
  const std::string key =
      text(operation, " on ", shape_text(grid.shape, grid.rank), context.layout == Layout::left ? ", layout left" : "");
  Contract::Tuning tuning{key, grid.rank, {}, false};
  if (request.tile) {
    tuning.tile = *request.tile;
  } else if (!context.tile.empty()) {
    // One problem may hold fields of several ranks, so the sides are matched from x backwards.
    tuning.tile = {1, 1, 1};
    const auto given = static_cast<int>(context.tile.size());
    for (int back = 0; back < grid.rank && (back < given || given == 1); ++back)
      tuning.tile[2 - back] = context.tile[std::max(0, given - 1 - back)];
  } else if (const auto found = remembered_tile(space(), key)) {
    tuning.tile = *found;
    tuning.remembered = true;
  }
  return contract.tuning.emplace(tuning).tile;
}

Job Planner::job(const FieldInfo& in, const FieldInfo& out, const std::string& operation) {
  return {space(),
          context.geometry(in),
          context.geometry(out),
          in.grid.shape,
          operation.empty() ? Index3{} : tile(out.grid, operation + " of " + type_name(in.type)),
          false,
          std::make_shared<const Distribution>(distribution(in.grid))};
}

StepWork Planner::work_of(const OperationPtr& operation) {
  contract.algorithm = operation->algorithm();
  contract.fused = operation->fused();
  contract.workspace = operation->workspace_bytes();
  return [operation](const StepArguments& call) { operation->run({call.in, call.out, call.workspace}); };
}

StepPlan plan_step(const Context& context, State& state, const Step& step, const PlanRequest& request) {
  if (!step.kind->on_shares && !context.comm().alone())
    fail("this step of the host program runs on one rank only, as its kind does not set on_shares");
  Planner planner(context, state, step.keys, request);
  planner.step = &step;
  StepSetup setup(planner);
  const double planned_before = context.channel.bytes_planned();
  StepWork work = step.kind->plan(setup);
  if (!planner.halos.empty()) work = with_halos(planner, std::move(work));
  planner.contract.bytes_sent = context.channel.bytes_planned() - planned_before;
  return {std::move(work), std::move(planner.contract)};
}

SmallArray download_cells(const Context& context, const Field& field) {
  const Grid& grid = field.now().grid;
  Array array = packed_array(nullptr, field.array.type, grid.rank, grid.box());
  const Buffer memory = context.space.allocate("tessella::transfer", array.bytes());
  array.data = memory.get();
  context.distribution(grid).to_boxes(array.type, [&](int) { return grid.box(); }).run(field.array, array);
  Transfer transfer(context.space, array);
  return read_small_array(transfer.get(array.box));
}

}  // namespace tessella::detail
