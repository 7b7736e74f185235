#include <algorithm>

#include "tessella/io/detail/hdf5/vtkhdf.hpp"
#include "tessella/problem/detail/checkpoint/writer.hpp"
#include "tessella/problem/detail/file_name.hpp"
#include "tessella/problem/detail/runner.hpp"

// How the runner stops for a checkpoint, and goes on from one.

namespace tessella::detail {

void Runner::restore(const Path& path) {
  load_fields({}, false);
  as_input("--restart", [&] {
    with_path(path, [&] {
      Checkpoint checkpoint(path, *context_.identity, state_);
      for (const auto& [name, info] : checkpoint.fields()) {
        const int number = state_.claim_field(name);
        if (const auto& binding = state_.fields[number].binding; binding && !binding->writable) continue;
        Setup setup(context_, state_, document_.root);
        setup.write({Node::Kind::scalar, document_.root.place, name}, info);
        const auto read = [&, &field = name, grid = context_.distribution(info.grid)](const StepArguments& call) {
          checkpoint.read_field(field, grid, call.out[0]);
        };
        executor_.execute({{read}, setup.contract});
      }
      const Resume& resume = resume_.emplace(checkpoint.restore(state_));
      const bool fits = resume.position >= 0 && resume.position < std::ssize(record_.steps) &&
                        record_.steps[resume.position].depth == std::ssize(resume.loops) &&
                        std::all_of(resume.loops.begin(), resume.loops.end(), [](const auto& loop) {
                          return loop.pass >= 0 && static_cast<double>(loop.pass) < loop.passes;
                        });
      if (!fits) fail("is damaged: it goes on from no place in the problem");
    });
    for (const auto& series : state_.series) {
      const Path file = context_.output_folder / series.first;
      with_path(file, [&] { require_own_series(file, context_.run_mark); });
    }
  });
}

bool Runner::was_done(const Step& step) {
  if (!resume_) return false;
  if (step.number != resume_->position) return step.end <= resume_->position;
  for (std::size_t depth = 0; depth < state_.loops.size(); ++depth) state_.loops[depth].row = resume_->loops[depth].row;
  state_.outside_row = resume_->outside_row;
  resume_.reset();
  return true;
}

std::vector<Runner::Step*> Runner::checkpoint_steps(const Step& done) {
  std::vector<Step*> open, others;
  const auto gather = [&](const auto& self, std::vector<Step>& steps, bool is_open) -> void {
    for (Step& step : steps) self(self, step.body, is_open && step.number < done.number && done.number < step.end);
    for (Step& step : steps) {
      if (step.name->word == "checkpoint" && step.definition->has_effects) (is_open ? open : others).push_back(&step);
    }
  };
  gather(gather, steps_, true);
  open.insert(open.end(), others.begin(), others.end());
  return open;
}

void Runner::mark_checkpoints_finished() {
  context_.channel.comm.barrier();
  if (steps_.empty() || !context_.channel.comm.is_root()) return;
  for (const Step* step : checkpoint_steps(steps_.back())) {
    for (const Path& file : files_named(context_.output_folder, step->keys->at("file")))
      with_path(file, [&] { mark_finished(file, context_.run_mark); });
  }
}

void Runner::stop_if_asked(const Step& done) {
  if (context_.stop == nullptr || resume_ || !context_.channel.comm.any(context_.stop->load(std::memory_order_relaxed)))
    return;
  for (Step* step : checkpoint_steps(done)) {
    try {
      Setup setup(context_, state_, *step->keys);
      FileName(setup, step->keys->at("file"))(state_);
    } catch (const Error&) {
      continue;  // its file's name needs a loop that is not open, or a result that is not made
    }
    if (last_action_ != step) step->name->blame([&] { run_action(*step, done.number); });
    throw Stopped();
  }
  context_.warn(
      "warning: the run cannot stop yet: the name of its checkpoint needs a loop or a result that is still to come");
}

}  // namespace tessella::detail
