#include "tessella/problem/detail/divergence.hpp"

#include <algorithm>

#include "tessella/arrays/detail/histogram.hpp"
#include "tessella/problem/detail/slabs.hpp"

namespace tessella::detail {
namespace {

/// Asking a device or other ranks makes them wait, so without a write it happens only after so many steps.
constexpr Index steps_between_looks = 1000;

}  // namespace

FiniteWatch::FiniteWatch(Space space, std::size_t outputs)
    : space_(std::move(space)),
      outputs_(outputs),
      first_(outputs + most_outputs, never),
      memory_(space_.allocate("tessella::watch", first_.size() * sizeof(Index))) {
  if (memory_) space_.upload(memory_.get(), first_.data(), first_.size() * sizeof(Index));
}

const std::vector<Index>& FiniteWatch::take() {
  space_.download(first_.data(), memory_.get(), outputs_ * sizeof(Index));
  if (*std::min_element(first_.begin(), first_.end()) != never)
    space_.upload(memory_.get(), std::vector(outputs_, never).data(), outputs_ * sizeof(Index));
  return first_;
}

Gaps DivergenceCheck::gaps_in(const Field& field, bool needs_finite_cell) const {
  const Space& space = context_.space;
  const Communicator& comm = context_.channel.comm;
  if (!is_float(field.array.type) || (field.statistics && field.statistics->finite())) return Gaps::none;
  const Buffer workspace =
      space.allocate("tessella::workspace", std::max(statistics_workspace(space), histogram_workspace(space, 1)));
  const bool has_cells = !field.array.box.empty();
  if (of_all_ranks(comm, has_cells ? statistics(space, field.array, nullptr, workspace.get()) : Statistics{}).finite())
    return Gaps::none;

  constexpr double largest = std::numeric_limits<double>::max() / 2;
  std::vector<Index> counts(1 + Bins::outside);
  if (has_cells) count_bins(space, field.array, nullptr, {-largest, largest}, counts, workspace.get());
  if (needs_finite_cell && !comm.any(counts[0] > 0)) return Gaps::any;
  return comm.any(counts[1] + counts[2] > 0) ? Gaps::some : Gaps::some_nan;
}

Gaps DivergenceCheck::allowed_for(const Contract& contract, const Contract::Write& write) const {
  const auto of = [&](int field) { return state_.fields[field].finiteness.allowed.value_or(Gaps::none); };
  Gaps allowed = write.gaps.own;
  for (const int field : write.from_all_reads ? contract.reads : write.gaps.fields)
    allowed = std::max(allowed, of(field));
  for (const int field : write.gaps.filled)
    allowed = of(field) > Gaps::some_nan ? std::max(allowed, of(field)) : allowed;
  return allowed;
}

void DivergenceCheck::before(const PlannedStep& planned) {
  const Contract& contract = planned.contract;
  const auto makes_floats = [](const Contract::Write& write) { return is_float(write.info.type); };
  outputs_.assign(contract.writes.size(), {});
  if (std::none_of(contract.writes.begin(), contract.writes.end(), makes_floats)) return;
  for (const int read : contract.reads) {
    Field& field = state_.fields[read];
    if (!field.finiteness.allowed) field.finiteness.allowed = gaps_in(field, true);
  }
  for (std::size_t i = 0; i < contract.writes.size(); ++i) {
    const Contract::Write& write = contract.writes[i];
    if (write.gaps.own == Gaps::any) continue;  // its next reader looks at what it does hold
    outputs_[i] = write.shares >= 0 ? state_.fields[contract.reads[write.shares]].finiteness
                                    : Finiteness{allowed_for(contract, write)};
  }
}

DivergenceCheck::Watched& DivergenceCheck::watched_by(const Node& step, const std::shared_ptr<FiniteWatch>& watch,
                                                      bool may_diverge) {
  const auto found = std::ranges::find(watched_, &step, &Watched::step);
  if (found == watched_.end()) return watched_.emplace_back(Watched{watch, &step, {}, may_diverge});
  if (found->watch != watch) {  // the step has been planned again
    verify_watched();
    *found = {watch, &step, {}, may_diverge};
  }
  return *found;
}

void DivergenceCheck::note_feedback(const Node& step, const Contract& contract) {
  const auto has_gaps = [&](const Contract::Write& write) {
    return state_.fields[write.field].finiteness.allowed > Gaps::none;
  };
  if (std::ranges::none_of(contract.writes, has_gaps)) return;
  const std::size_t place = places_.emplace(&step, places_.size()).first->second;
  for (const Contract::Write& write : contract.writes) writers_[write.field] = place;
  for (const int read : contract.reads) {
    if (const auto writer = writers_.find(read); writer != writers_.end() && writer->second >= place)
      fed_back_.insert(read);
  }
}

void DivergenceCheck::after(const Node& step, const PlannedStep& planned) {
  const Contract& contract = planned.contract;
  const auto& writes = contract.writes;
  for (std::size_t i = 0; i < writes.size(); ++i) {
    Field& field = state_.fields[writes[i].field];
    field.finiteness = is_float(field.array.type) && is_float(writes[i].info.type) ? outputs_[i] : Finiteness{};
  }
  // In passes that are blocked in time, gaps go from output to output.
  for (int pass = 1; pass < planned.action.passes; ++pass) {
    for (const Contract::Write& write : writes) {
      std::optional<Gaps>& allowed = state_.fields[write.field].finiteness.allowed;
      allowed = std::max(allowed.value_or(Gaps::none), allowed_for(contract, write));
    }
  }
  note_feedback(step, contract);

  const bool may_diverge =
      std::any_of(state_.loops.begin(), state_.loops.end(), [](const Loop& loop) { return loop.may_diverge; });
  const std::shared_ptr<FiniteWatch>& watch = planned.action.watch;
  Watched* watched = watch ? &watched_by(step, watch, may_diverge) : nullptr;
  for (std::size_t i = 0; i < writes.size(); ++i) {
    Finiteness& made = state_.fields[writes[i].field].finiteness;
    const bool has_flag = watched != nullptr && i < watch->outputs();
    if (has_flag && i == watched->fields.size()) watched->fields.push_back(writes[i].field);
    if (has_flag && made.allowed != Gaps::none) watched->fields[i] = -1;
    const bool is_watched = has_flag && watched->fields[i] >= 0;
    if (made.allowed && made.allowed != Gaps::any && !is_watched && writes[i].shares < 0)
      made = {made.allowed, &step, may_diverge};
  }
  const bool looks_are_free = !context_.space.on_device() && context_.channel.comm.alone();
  if (watch && (looks_are_free || ++calls_ % steps_between_looks == 0)) verify_watched();
}

void DivergenceCheck::verify_watched() {
  struct Find {
    const Watched* by;
    int field;
  };
  std::vector<Find> finds;
  std::vector<Index> passes;
  bool any = false;
  for (const Watched& watched : watched_) {
    const std::vector<Index>& first = watched.watch->take();
    for (std::size_t i = 0; i < watched.fields.size(); ++i) {
      if (watched.fields[i] < 0 || (first[i] == FiniteWatch::never && context_.channel.comm.alone())) continue;
      finds.push_back({&watched, watched.fields[i]});
      passes.push_back(first[i]);
      any |= first[i] != FiniteWatch::never;
    }
  }
  if (watched_.empty() || !context_.channel.comm.any(any)) return;
  passes = context_.channel.comm.all_gather(passes);
  std::multimap<Index, Find> by_pass;
  for (std::size_t i = 0; i < passes.size(); ++i) by_pass.emplace(passes[i], finds[i % finds.size()]);
  for (const auto& [pass, find] : by_pass) {
    if (pass != FiniteWatch::never)
      alarm(*find.by->step, state_.fields[find.field], text(" at step ", pass), find.by->may_diverge);
  }
}

void DivergenceCheck::verify() {
  verify_watched();
  watched_.clear();
  for (Field& field : state_.fields) {
    const Finiteness made = field.finiteness;
    field.finiteness.unverified = nullptr;
    const bool is_fed_back = fed_back_.contains(static_cast<int>(&field - &state_.fields[0]));
    if (made.unverified != nullptr && gaps_in(field, is_fed_back) > made.allowed)
      alarm(*made.unverified, field, "", made.may_diverge);
  }
}

void DivergenceCheck::alarm(const Node& step, Field& field, const std::string& when, bool may_diverge) {
  const std::string message = text("'", field.name, "' is not finite: it holds an infinity or a NaN", when);
  if (!may_diverge) step.fail(message, "; if that is meant, give the loop 'may_diverge: true'");
  if (reported_.insert(field.name).second) context_.warn(text(step.place.text(), ": warning: ", message));
  field.finiteness = {Gaps::any};
}

}  // namespace tessella::detail
