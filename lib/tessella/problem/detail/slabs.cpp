#include "tessella/problem/detail/slabs.hpp"

#include <utility>

#include "tessella/core/tiles.hpp"

namespace tessella::detail {

Statistics of_all_ranks(const Communicator& comm, const Statistics& own) {
  Statistics total;
  for (const Statistics& part : comm.all_gather(std::vector{own})) total.merge(part);
  return total;
}

Action refusing_gaps(Setup& setup, Type input, Action action) {
  if (!is_float(input)) return action;
  action.workspace = std::max(action.workspace, statistics_workspace(setup.space()));
  action.run = [run = action.run, space = setup.space(), comm = setup.comm(),
                name = setup.keys.at("input").word](const StepArguments& call) {
    const Array& cells = call.in[0];
    if (comm.any(!cells.box.empty() && statistics(space, cells, nullptr, call.workspace).has_nan())) {
      fail("'", name, "' has gaps (NaN), which are neither inside nor outside; measure a mask, such as '", name,
           " > 0' to leave them out or '", name, " != 0' to take them in");
    }
    run(call);
  };
  return action;
}

Slabs::Slabs(Setup& setup, const Node& values, bool as_condition) : space_(setup.space()), comm_(setup.comm()) {
  FieldFormula formula = analyse_formula(setup, values);
  std::vector<FieldFormula> formulas;
  if (const Node* where = setup.keys.find("where")) {
    FieldFormula mask =
        analyse_formula(setup, *where, {}, formula.fields.empty() ? std::nullopt : std::optional(formula.info.grid));
    formula.info.grid = mask.info.grid;
    mask.info.type = Type::boolean;
    formulas.push_back(std::move(mask));
  }
  const bool masked = !formulas.empty();
  field_ = formula.bare_field();
  if (field_) {
    input_ = setup.read(*field_);
    formula.info.type = setup.state.fields[*field_].array.type;
  } else {
    if (as_condition) formula.info.type = Type::boolean;
    formulas.push_back(formula);
  }
  type_ = formula.info.type;
  grid_ = setup.geometry(formula.info);

  if (formulas.empty()) return;
  kernel_ = std::make_shared<FormulaKernel>(setup, formulas);

  // Slabs stay in the host's caches; on a device they are large, because each ends in a wait.
  const Index cells = space_.on_device() ? Index{1} << 25 : (Index{1} << 17) * space_.workers();
  const Split split = setup.distribution(formula.info.grid).split;
  const int outermost = split.axis;
  slab_ = split.subdomain(0).extents();
  slab_[outermost] = lesser(slab_[outermost], round_up(ceil_div(cells, volume(slab_) / slab_[outermost]), 4));
  values_bytes_ = field_ ? 0 : aligned(volume(slab_) * size_of(type_));
  mask_bytes_ = masked ? aligned(volume(slab_)) : 0;
}

void Slabs::each(const StepArguments& call, const std::function<void(const Array&, const bool*)>& visit) const {
  if (!kernel_) return grid_.box.empty() ? void() : visit(call.in[input_], nullptr);
  std::byte* mask = mask_bytes_ > 0 ? call.workspace + values_bytes_ : nullptr;
  const auto on_piece = [&](const Box3& piece, const FormulaKernel::Compute& compute) {
    for (const Box3 slab : Tiles<3>(piece, slab_)) {
      const Array out[2] = {{mask, Type::boolean, grid_.rank, slab, grid_.stride},
                            {call.workspace, type_, grid_.rank, slab, grid_.stride}};
      compute({out + (mask != nullptr ? 0 : 1), out + (field_ ? 1 : 2)});
      visit(field_ ? call.in[input_].piece(slab) : out[1], reinterpret_cast<const bool*>(mask));
    }
  };
  kernel_->each_piece(call, call.workspace + values_bytes_ + mask_bytes_, {}, on_piece);
}

Statistics Slabs::statistics(const StepArguments& call) const {
  const auto field = whole_field();
  if (const auto tally = field ? std::exchange(call.state.fields[*field].tally, {}) : std::nullopt) return *tally;
  // One pass finds all there is to know of a field, so the reductions that follow cost none.
  std::optional<Statistics> unkept;
  std::optional<Statistics>& known = field ? call.state.fields[*field].statistics : unkept;
  if (known) return *known;
  Statistics total;
  each(call, [&](const Array& values, const bool* mask) {
    total.merge(detail::statistics(space_, values, mask, call.workspace + workspace_bytes()));
  });
  known = of_all_ranks(comm_, total);
  return *known;
}

std::array<double, 2> Slabs::scaled_sums(const StepArguments& call, double factor) const {
  constexpr Index part = 1 << 16;
  std::array<double, 2> sums{};
  std::vector<double> cells(part);
  std::vector<char> kept(part, 1);
  each(call, [&](const Array& values, const bool* mask) {
    for (Index first = 0; first < values.box.size(); first += part) {
      const Index count = lesser(part, values.box.size() - first);
      space_.download(cells.data(), static_cast<const double*>(values.data) + first, count * sizeof(double));
      if (mask != nullptr) space_.download(kept.data(), mask + first, count);
      for (Index i = 0; i < count; ++i) {
        const double cell = kept[i] != 0 ? cells[i] * factor : 0;
        sums = {sums[0] + cell, sums[1] + cell * cell};
      }
    }
  });
  comm_.all_reduce(sums);
  return sums;
}

}  // namespace tessella::detail
