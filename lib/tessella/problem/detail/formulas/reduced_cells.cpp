#include "tessella/problem/detail/formulas/reduced_cells.hpp"

#include <utility>

#include "tessella/core/tiles.hpp"

namespace tessella::detail {

ReducedCells::ReducedCells(Planner& planner, const Formula& values, As as) : comm_(planner.comm()) {
  FieldFormula formula = bind_formula(planner, values);
  std::vector<FieldFormula> formulas;
  if (const auto* where = planner.keys.find<Formula>("where")) {
    FieldFormula& mask = formulas.emplace_back(
        bind_formula(planner, *where, {}, formula.fields.empty() ? std::nullopt : std::optional(formula.info.grid)));
    formula.info.grid = mask.info.grid;
    mask.info.type = Type::boolean;
    settle_precision(planner, mask);
  }
  const bool masked = !formulas.empty();
  field_ = formula.bare_field();
  if (field_) {
    input_ = planner.read(*field_);
    formula.info.type = planner.state.fields[*field_].now().type;
  } else {
    if (as == As::condition) formula.info.type = Type::boolean;
    if (as == As::float64 && is_float(formula.info.type)) formula.info.type = real_type(formula.wide = true);
    if (as != As::condition) formula.exactness = Exactness::fields;
    settle_precision(planner, formula);
    formulas.push_back(formula);
  }
  type_ = formula.info.type;
  grid_ = planner.context.geometry(formula.info);
  if (formulas.empty()) return;
  kernel_ = std::make_shared<FormulaKernel>(planner, formulas);
  plan_slabs(planner, formula.info.grid, masked);
}

/// Slabs stay in the host's caches; on a device they are large, because each ends in a wait.
void ReducedCells::plan_slabs(Planner& planner, const Grid& grid, bool masked) {
  const Index cells = planner.space().on_device() ? Index{1} << 25 : (Index{1} << 17) * planner.space().workers();
  const Split split = planner.distribution(grid).split;
  slab_ = split.subdomain(0).extents();
  slab_[split.axis] = lesser(slab_[split.axis], round_up(ceil_div(cells, volume(slab_) / slab_[split.axis]), 4));
  values_bytes_ = field_ ? 0 : aligned(volume(slab_) * size_of(type_));
  mask_bytes_ = masked ? aligned(volume(slab_)) : 0;
}

void ReducedCells::each(const StepArguments& call, const std::function<void(const Array&, const bool*)>& visit) const {
  if (!kernel_) return grid_.box.empty() ? void() : visit(call.in[input_], nullptr);
  std::byte* mask = mask_bytes_ > 0 ? call.workspace + values_bytes_ : nullptr;
  const auto on_piece = [&](const Box3& piece, const auto& compute) {
    for (const Box3 slab : Tiles<3>(piece, slab_)) {
      const Array out[2] = {{mask, Type::boolean, grid_.rank, slab, grid_.stride},
                            {call.workspace, type_, grid_.rank, slab, grid_.stride}};
      compute(std::span(out + (mask != nullptr ? 0 : 1), out + (field_ ? 1 : 2)));
      visit(field_ ? call.in[input_].piece(slab) : out[1], reinterpret_cast<const bool*>(mask));
    }
  };
  kernel_->each_piece(call, call.workspace + values_bytes_ + mask_bytes_, {}, on_piece);
}

Statistics ReducedCells::statistics(const StepArguments& call) const {
  const auto field = kernel_ ? std::nullopt : field_;
  if (const auto fused = field ? std::exchange(call.state.fields[*field].fused_statistics, {}) : std::nullopt)
    return *fused;
  // One pass finds all there is to know of a field, so the reductions that follow cost none.
  std::optional<Statistics> unkept;
  std::optional<Statistics>& known = field ? call.state.fields[*field].statistics : unkept;
  if (known) return *known;
  Statistics total;
  const auto add = [&](const Array& values, const bool* mask) {
    total.merge(detail::statistics(call.space, values, mask, call.workspace + workspace_bytes()));
  };
  each(call, std::cref(add));  // a reference, so that std::function allocates nothing
  known = of_all_ranks(comm_, total);
  return *known;
}

std::array<double, 2> ReducedCells::scaled_sums(const StepArguments& call, double factor) const {
  constexpr Index part = 1 << 16;
  std::array<double, 2> sums{};
  std::vector<double> cells(part);
  std::vector<char> kept(part, 1);
  each(call, [&](const Array& values, const bool* mask) {
    for (Index first = 0; first < values.box.size(); first += part) {
      const Index count = lesser(part, values.box.size() - first);
      call.space.download(cells.data(), static_cast<const double*>(values.data) + first, count * sizeof(double));
      if (mask != nullptr) call.space.download(kept.data(), mask + first, count);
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
