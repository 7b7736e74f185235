#include "tessella/problem/detail/formulas/reduced_cells.hpp"

#include <utility>

namespace tessella::detail {
namespace {

/// It would stand for its last value in every cell of the grid, where all its values seem to be meant.
void refuse_result_of_loop(const State& state, const Formula& values) {
  const auto name = state.loops.empty() ? state.find(values.bare_name()) : std::nullopt;
  if (!name || name->is_field) return;
  const Scalar& scalar = state.scalars[name->number];
  if (scalar.kind == Scalar::Kind::result && !scalar.made_over.empty())
    values.fail("'", scalar.name, "' is one number here, that of the loop's last pass; to take in all passes, add ",
                "them up with 'compute' inside the loop, or write them with 'results'");
}

}  // namespace

ReducedCells::ReducedCells(Planner& planner, const Formula& values, As as) : rows_(ReducedRows::of(planner, values)) {
  if (rows_) {
    type_ = rows_->type();
    const Context& context = planner.context;
    grid_ = std::make_shared<const Distribution>(context.channel,
                                                 Decomposition::slabs({1, 1, 1}, {}, context.comm().size(), 2));
    return;
  }
  refuse_result_of_loop(planner.state, values);
  FieldFormula formula = bind_formula(planner, values);
  std::vector<FieldFormula> formulas;
  if (const auto* where = planner.keys.find<Formula>("where")) {
    FieldFormula& mask = formulas.emplace_back(
        bind_formula(planner, *where, {}, formula.fields.empty() ? std::nullopt : std::optional(formula.info.grid)));
    formula.info.grid = mask.info.grid;
    mask.info.type = Type::boolean;
    settle_precision(planner, mask);
  }
  masked_ = !formulas.empty();
  field_ = formula.bare_field();
  if (field_) {
    if (!masked_) input_ = planner.read(*field_);
    formula.info.type = planner.state.fields[*field_].now().type;
  } else {
    if (as == As::condition) formula.info.type = Type::boolean;
    if (as == As::float64 && is_float(formula.info.type)) formula.info.type = real_type(formula.wide = true);
    if (as != As::condition) formula.exactness = Exactness::fields;
    settle_precision(planner, formula);
    formulas.push_back(formula);
  }
  type_ = formula.info.type;
  grid_ = std::make_shared<const Distribution>(planner.distribution(formula.info.grid));
  if (formulas.empty()) return;
  kernel_ = std::make_shared<FormulaKernel>(planner, formulas, Fusion{.in_slabs = true, .passed_on = field_});
  for_kernel_ = arena_.take(kernel_->workspace_bytes());
}

std::size_t ReducedCells::workspace_bytes(std::size_t scratch) const {
  Arena all = arena_;
  all.lend(scratch);
  return all.bytes();
}

void ReducedCells::each(const StepArguments& call, const Sample::Visit& visit) const {
  if (rows_) return rows_->each(call, visit);
  if (!kernel_) return call.in[input_].box.empty() ? void() : visit(call.in[input_], nullptr);
  const Sink sink = [&](std::span<const Array> slab) {
    visit(slab.back(), masked_ ? static_cast<const bool*>(slab[0].data) : nullptr);
  };
  kernel_->run(call, {.workspace = for_kernel_.in(call.workspace), .sink = &sink});
}

Sample ReducedCells::sample(const StepArguments& call) const {
  return {*grid_, type_, [this, &call](const Sample::Visit& visit) { each(call, visit); }, scratch(call)};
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
    total.merge(detail::statistics(call.space, values, mask, scratch(call)));
  };
  each(call, std::cref(add));  // a reference, so that std::function allocates nothing
  known = grid_->merged(total);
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
  grid_->comm().all_reduce(sums);
  return sums;
}

}  // namespace tessella::detail
