#include "tessella/problem/detail/runtime/divergence.hpp"

#include <algorithm>

#include "tessella/arrays/detail/reduce/histogram.hpp"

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
  const Communicator& comm = context_.comm();
  if (!is_float(field.array.type) || (field.statistics && field.statistics->finite())) return Gaps::none;
  const Buffer workspace =
      space.allocate("tessella::workspace", std::max(statistics_workspace(space), histogram_workspace(space, 1)));
  if (context_.distribution(field.now().grid).statistics(field.array, nullptr, workspace.get()).finite())
    return Gaps::none;

  constexpr double largest = std::numeric_limits<double>::max() / 2;
  std::vector<Index> counts(1 + Bins::outside);
  if (!field.array.box.empty()) count_bins(space, field.array, nullptr, {-largest, largest}, counts, workspace.get());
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

Watch DivergenceCheck::before(const Step& step, const Contract& contract) {
  const Watch watch = contract.watched > 0 ? watch_of(step, contract).watch.at(state_.step().value_or(0)) : Watch{};
  const auto makes_floats = [](const Contract::Write& write) { return is_float(write.info.type); };
  outputs_.assign(contract.writes.size(), {});
  if (std::none_of(contract.writes.begin(), contract.writes.end(), makes_floats)) return watch;
  for (const int read : contract.reads) {
    Field& field = state_.fields[read];
    if (!field.finiteness.allowed) field.finiteness.allowed = gaps_in(field, true);
  }
  for (std::size_t i = 0; i < contract.writes.size(); ++i) {
    const Contract::Write& write = contract.writes[i];
    if (write.gaps.own == Gaps::any) continue;  // its next reader looks at what it does hold
    outputs_[i] = write.aliases >= 0 ? state_.fields[contract.reads[write.aliases]].finiteness
                                     : Finiteness{allowed_for(contract, write)};
  }
  return watch;
}

DivergenceCheck::Watched& DivergenceCheck::watch_of(const Step& step, const Contract& contract) {
  const auto writes = std::span(contract.writes).first(contract.watched);
  if (const auto found = watched_.find(step.number); found != watched_.end()) {
    if (std::ranges::equal(found->second.outputs, writes, {}, {}, &Contract::Write::field)) return found->second;
    verify_watched();  // the step has been planned otherwise
  }
  std::vector<int> outputs(writes.size());
  std::ranges::transform(writes, outputs.begin(), &Contract::Write::field);
  return watched_.insert_or_assign(step.number, Watched{&step, {context_.space, outputs.size()}, outputs})
      .first->second;
}

void DivergenceCheck::note_feedback(const Step& step, const Contract& contract) {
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

void DivergenceCheck::after(const Step& step, const Contract& contract) {
  const auto& writes = contract.writes;
  for (std::size_t i = 0; i < writes.size(); ++i) {
    Field& field = state_.fields[writes[i].field];
    field.finiteness = is_float(field.array.type) && is_float(writes[i].info.type) ? outputs_[i] : Finiteness{};
  }
  // In passes that are blocked in time, gaps go from output to output.
  for (int pass = 1; pass < contract.passes; ++pass) {
    for (const Contract::Write& write : writes) {
      std::optional<Gaps>& allowed = state_.fields[write.field].finiteness.allowed;
      allowed = std::max(allowed.value_or(Gaps::none), allowed_for(contract, write));
    }
  }
  note_feedback(step, contract);

  const bool may_diverge = state_.loops.back().step->head.may_diverge;
  Watched* watched = contract.watched > 0 ? &watched_.at(step.number) : nullptr;
  if (watched != nullptr) watched->may_diverge = may_diverge;
  for (std::size_t i = 0; i < writes.size(); ++i) {
    Finiteness& made = state_.fields[writes[i].field].finiteness;
    const bool has_flag = watched != nullptr && i < contract.watched;
    if (has_flag && i == watched->fields.size()) watched->fields.push_back(writes[i].field);
    if (has_flag && made.allowed != Gaps::none) watched->fields[i] = -1;
    const bool is_watched = has_flag && watched->fields[i] >= 0;
    if (made.allowed && made.allowed != Gaps::any && !is_watched && writes[i].aliases < 0)
      made = {made.allowed, &step, may_diverge};
  }
  const bool looks_are_free = !context_.space.on_device() && context_.comm().alone();
  if (watched != nullptr && (looks_are_free || ++calls_ % steps_between_looks == 0)) verify_watched();
}

void DivergenceCheck::verify_watched() {
  struct Find {
    const Watched* by;
    int field;
  };
  std::vector<Find> finds;
  std::vector<Index> passes;
  bool any = false;
  for (auto& [number, watched] : watched_) {
    if (watched.fields.empty()) continue;
    const std::vector<Index>& first = watched.watch.take();
    for (std::size_t i = 0; i < watched.fields.size(); ++i) {
      if (watched.fields[i] < 0 || (first[i] == FiniteWatch::never && context_.comm().alone())) continue;
      finds.push_back({&watched, watched.fields[i]});
      passes.push_back(first[i]);
      any |= first[i] != FiniteWatch::never;
    }
  }
  if (watched_.empty() || !context_.comm().any(any)) return;
  passes = context_.comm().all_gather(passes);
  std::multimap<Index, Find> by_pass;
  for (std::size_t i = 0; i < passes.size(); ++i) by_pass.emplace(passes[i], finds[i % finds.size()]);
  for (const auto& [pass, find] : by_pass) {
    if (pass != FiniteWatch::never)
      alarm(*find.by->step, state_.fields[find.field], text(" at step ", pass), find.by->may_diverge);
  }
}

void DivergenceCheck::verify() {
  verify_watched();
  for (auto& [number, watched] : watched_) watched.fields.clear();
  for (int number = 0; number < std::ssize(state_.fields); ++number) {
    Field& field = state_.fields[number];
    const Finiteness made = field.finiteness;
    field.finiteness.unverified = nullptr;
    const bool is_fed_back = fed_back_.contains(number);
    if (made.unverified != nullptr && gaps_in(field, is_fed_back) > made.allowed)
      alarm(*made.unverified, field, "", made.may_diverge);
  }
}

void DivergenceCheck::alarm(const Step& step, Field& field, const std::string& when, bool may_diverge) {
  const Loop* evolve = state_.evolve();
  const std::string message = text("'", field.name, "' is not finite: it holds an infinity or a NaN", when,
                                   evolve != nullptr ? text(", by t = ", evolve->clock.time) : "");
  if (!may_diverge) step.name.fail(message, "; if that is meant, give the loop 'may_diverge: true'");
  if (reported_.insert(field.name).second) context_.warn(text(step.name.where(), ": warning: ", message));
  field.finiteness = {Gaps::any};
}

}  // namespace tessella::detail
