#include "tessella/problem/detail/setup.hpp"

#include <algorithm>
#include <charconv>

#include "tessella/core/detail/array/whole.hpp"
#include "tessella/io/detail/transfer.hpp"
#include "tessella/problem/detail/scalar_formula.hpp"
#include "tessella/problem/detail/tuning.hpp"

namespace tessella::detail {
namespace {

constexpr Index most_small_cells = Index{1} << 25;

/// A plain number, in YAML's spellings too. Whole numbers keep all their 64 bits.
std::optional<long double> literal(std::string_view word) {
  const long double sign = word.starts_with('-') ? -1 : 1;
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  if (word == ".inf" || word == ".Inf" || word == ".INF") return sign * highest<double>;
  if (word == ".nan" || word == ".NaN" || word == ".NAN") return not_a_number<double>;
  if (word == "True" || word == "TRUE" || word == "False" || word == "FALSE") return word[0] == 'T' ? sign : 0;
  if (word.empty() || (word[0] != '.' && (word[0] < '0' || word[0] > '9'))) return std::nullopt;
  const auto reads = [&](auto& value) {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc() && end == word.data() + word.size();
  };
  if (std::uint64_t whole = 0; reads(whole)) return sign * whole;
  if (double real = 0; reads(real)) return sign * real;
  return std::nullopt;
}

Index checked_whole(const Node& node, long double value, Index least, Index most) {
  value = snapped(value);
  if (value != std::floor(value)) node.fail("expected a whole number, but found ", value);
  if (value < least) node.fail("expected a whole number of at least ", least, ", but found ", value);
  if (value > most) node.fail("expected a whole number of at most ", most, ", but found ", value);
  return static_cast<Index>(value);
}

}  // namespace

bool Contract::holds(const State& state) const {
  const auto same_info = [&](const auto& entry) {
    const auto& now = state.fields[entry.first].info;
    // A field that the step itself has made since is as good as none.
    return now == entry.second || (!entry.second && std::any_of(writes.begin(), writes.end(), [&](const Write& write) {
             return write.field == entry.first && write.info == now;
           }));
  };
  return std::all_of(infos.begin(), infos.end(), same_info) &&
         std::all_of(versions.begin(), versions.end(),
                     [&](const auto& entry) { return state.fields[entry.first].version == entry.second; }) &&
         std::all_of(values.begin(), values.end(),
                     [&](const auto& entry) { return state.scalars[entry.first].value == entry.second; });
}

double Setup::calls() const {
  double calls = 1;
  for (const Loop& loop : state.loops) calls *= loop.passes;
  return calls;
}

void Setup::depend_on(int scalar) { contract.values.emplace_back(scalar, state.scalars[scalar].value); }

std::optional<long double> Setup::evaluate(const Node& node, bool fixed) {
  if (const auto value = literal(node.scalar("a number"))) return value;
  const ScalarFormula formula(state, node);
  for (const int scalar : formula.scalars()) {
    const Scalar& used = state.scalars[scalar];
    if (fixed && used.kind == Scalar::Kind::result)
      node.fail("this number decides a shape or a reach, so it cannot use the result '", used.name, "'");
    depend_on(scalar);
  }
  if (!space().can_run() && !formula.ready(state)) return std::nullopt;
  const double value = formula(state);
  const auto bare = state.find(node.word);  // keeps all 64 bits
  return bare ? state.scalars[bare->number].value : value;
}

long double Setup::fixed_number(const Node& node) { return evaluate(node, true).value_or(0); }
long double Setup::number(const Node& node, long double stand_in) { return evaluate(node, false).value_or(stand_in); }
Index Setup::fixed_whole(const Node& node, Index least, Index most) {
  return checked_whole(node, fixed_number(node), least, most);
}
Index Setup::whole(const Node& node, Index least, Index most) {
  return checked_whole(node, number(node, std::clamp<Index>(1, least, most)), least, most);
}

int Setup::field(const Node& name) const {
  const auto found = state.find(name.scalar("a field's name"));
  if (!found) name.fail(not_found("field", name.word, state.all_names()));
  if (!found->is_field) name.fail("'", name.word, "' is ", state.describe(*found), ", not a field");
  return found->number;
}

int Setup::read(int field) {
  contract.reads.push_back(field);
  contract.infos.emplace_back(field, state.fields[field].info);
  return static_cast<int>(contract.reads.size()) - 1;
}

FieldInfo Setup::input(const char* key) {
  const int number = field(keys.at(key));
  read(number);
  return state.fields[number].info.value_or(FieldInfo{});
}

std::optional<FieldInfo> Setup::existing(const Node& name) {
  const int number = name.blame([&] { return state.claim_field(name.scalar("a field's name")); });
  return contract.infos.emplace_back(number, state.fields[number].info).second;
}

Type Setup::kept_type(const Node& name, Type natural) const {
  const auto found = state.find(name.word);
  return found && found->is_field ? state.fields[found->number].declared.value_or(natural) : natural;
}

int Setup::write(const Node& name, const FieldInfo& info, int shares) {
  const int number = name.blame([&] { return state.claim_field(name.scalar("a field's name")); });
  const Field& target = state.fields[number];
  if (target.binding) {
    if (!target.binding->writable) name.fail("'", name.word, "' is bound to a const View, so no step can change it");
    const FieldInfo kept = info.as(target.binding->converts ? target.array.type : info.type);
    if (target.info && (kept.type != target.info->type || info.grid.rank != target.info->grid.rank ||
                        info.grid.shape != target.info->grid.shape)) {
      name.fail("'", name.word, "' is bound to a View of ", target.info->text(), ", but this step would make it ",
                kept.text());
    }
  }
  contract.writes.push_back({number, info, shares, {gaps}});
  return static_cast<int>(contract.writes.size()) - 1;
}

int Setup::result(const Node& name, const std::string& suffix, Scalar::Kind kind) {
  return contract.results.emplace_back(
      name.blame([&] { return state.claim_scalar(name.scalar("a result's name") + suffix, kind); }));
}

std::shared_ptr<const SmallArray> Setup::cells_of(int field, long double (*stand_in)(Index)) {
  const Field& source = state.fields[field];
  const Grid grid = source.info.value_or(FieldInfo{}).grid;
  const Index cells = volume(grid.shape);
  if (cells > most_small_cells)
    fail("'", source.name, "' has ", cells, " cells, but an element or a kernel has at most ", most_small_cells);
  contract.versions.emplace_back(field, source.version);
  if (source.known) return source.known;
  if (space().can_run()) return std::make_shared<const SmallArray>(download_cells(context, source));
  if (source.version == 1) context.wanted_cells.insert(source.name);
  SmallArray made{grid.rank, grid.shape, {}};
  for (Index i = 0; i < cells; ++i) made.values.push_back(stand_in(i));
  return std::make_shared<const SmallArray>(std::move(made));
}

Array Context::geometry(const FieldInfo& info) const {
  const Split split{info.grid.shape, memory_order(layout, info.grid.rank, info.grid.shape), channel.comm.size()};
  return packed_array(nullptr, info.type, info.grid.rank, split.subdomain(channel.comm.rank()), split.order);
}

std::shared_ptr<const Partition> Setup::partition(const Grid& grid) const {
  return comm().alone() ? nullptr : std::make_shared<const Distribution>(distribution(grid));
}

Index3 Setup::tile(const Grid& grid, const std::string& operation) {
  if (contract.tuning) return contract.tuning->grid.rank == grid.rank ? contract.tuning->tile : Index3{};
  const std::string key =
      text(operation, " on ", shape_text(grid.shape, grid.rank), context.layout == Layout::left ? ", layout left" : "");
  Contract::Tuning tuning{key, grid, {}, false};
  if (trial_tile) {
    tuning.tile = *trial_tile;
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

Job Setup::job(const FieldInfo& in, const FieldInfo& out, const std::string& operation) {
  return {space(), geometry(in), geometry(out), in.grid.shape, tile(out.grid, operation + " of " + type_name(in.type))};
}

OperationPtr Setup::plan_local(const Job& job, const Grid& in, const Grid& out, const Local& local) const {
  return plan_in_pieces(job, distribution(in), distribution(out).split, local);
}

Action action_of(const OperationPtr& operation) {
  return {[operation](const StepArguments& call) { operation->run(call.in[0], call.out[0], call.workspace); },
          operation->algorithm(),
          operation->workspace_bytes(),
          {},
          {},
          operation->fused()};
}

SmallArray download_cells(const Context& context, const Field& field) {
  const Grid grid = field.info.value_or(FieldInfo{}).grid;
  Array array = packed_array(nullptr, field.array.type, grid.rank, grid.box());
  const Buffer memory = context.space.allocate("tessella::transfer", array.bytes());
  array.data = memory.get();
  context.distribution(grid).to_boxes([&](int) { return grid.box(); }, {}).run(field.array, array);
  Transfer transfer(context.space, array);
  return read_small_array(transfer.get(array.box));
}

}  // namespace tessella::detail
