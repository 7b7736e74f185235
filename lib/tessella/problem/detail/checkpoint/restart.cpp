#include "tessella/problem/detail/checkpoint/restart.hpp"

#include <algorithm>

#include "tessella/io/detail/hdf5/vtk_series.hpp"
#include "tessella/io/detail/stream/run_mark.hpp"
#include "tessella/problem/detail/fields/declarations.hpp"

namespace tessella::detail {
namespace {

void restore_fields(const Context& context, const Checkpoint& checkpoint, State& state, FieldStore& store) {
  for (const auto& [name, info] : checkpoint.fields()) {
    const int number = state.claim_field(name);
    Field& field = state.fields[number];
    if (field.declaration != nullptr && field.declaration->is_supplied) field.binding = nullptr;  // as for a file
    if (field.binding != nullptr) {
      store.declare(plan_declaration(context, state, *field.declaration).contract, {});
      if (!field.binding->view.access().writable) continue;
      if (field.now().text() != info.text()) fail("is damaged: its field '", name, "' does not fit the bound View");
    }
    Contract contract;
    contract.writes.push_back({number, info});
    store.execute(contract, [&, &dataset = name, grid = context.distribution(info.grid)](const StepArguments& call) {
      checkpoint.read_field(dataset, grid, call.out[0]);
    });
  }
}

void require_place(const Resume& resume, const Model& model) {
  const auto is_open = [](const auto& loop) {
    return loop.pass >= 0 && static_cast<double>(loop.pass) < loop.passes && loop.passes <= most_passes &&
           loop.clock.steps >= 0 && loop.clock.steps <= most_passes;
  };
  if (resume.position < 0 || resume.position >= std::ssize(model.all_steps) ||
      model.all_steps[resume.position]->depth != std::ssize(resume.loops) ||
      !std::ranges::all_of(resume.loops, is_open))
    fail("is damaged: it goes on from no place in the problem");
}

}  // namespace

std::string run_mark_for(const Context& context) {
  const Path& restart = context.options.restart;
  const auto saved = restart.empty() || !context.comm().is_root() ? std::nullopt : checkpoint_status(restart);
  return context.comm().first(saved && !saved->run_mark.empty() ? saved->run_mark : new_run_mark(saved.has_value()));
}

Resume restore(const Context& context, const Trace& trace, State& state, FieldStore& store) {
  const Path& path = context.options.restart;
  return Place::of_flag("--restart").blame([&] {
    const Resume resume = with_path(path, [&] {
      Checkpoint checkpoint(context, path, trace);
      restore_fields(context, checkpoint, state, store);
      Resume saved = checkpoint.restore(state);
      require_place(saved, context.model);
      return saved;
    });
    for (const auto& series : state.series) {
      const Path file = context.options.output_dir / series.first;
      if (ReadingRanks(context.comm()).has_this_rank())
        with_path(file, [&] { require_own_series(file, context.run_mark); });
    }
    return resume;
  });
}

}  // namespace tessella::detail
