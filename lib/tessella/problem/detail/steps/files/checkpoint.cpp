#include "tessella/io/detail/stream/run_mark.hpp"
#include "tessella/problem/detail/checkpoint/reader.hpp"
#include "tessella/problem/detail/checkpoint/writer.hpp"
#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

void require_own_or_finished(const Context& context, const Path& path) {
  context.files->protected_files.require_spared(path);
  if (context.options.fresh || stamp_of(path).size == 0 || context.is_restart_file(path)) return;
  const auto status = checkpoint_status(path);
  if (!status) fail("exists, and is no checkpoint that can be read; write elsewhere, or replace it with --fresh");
  if (status->finished || is_own(status->run_mark, context.run_mark)) return;
  fail("is the checkpoint of a run that ", status->run_mark.empty() ? "may not have" : "has not",
       " finished; go on with --restart '", path.string(), "', or replace it with --fresh");
}

StepWork plan_checkpoint(StepSetup& setup) {
  Planner& planner = setup.planner();
  const Context& context = planner.context;
  planner.contract.output = {planner.file_name(), FileOutput::Kind::checkpoint, "a checkpoint", false,
                             std::bind_front(require_own_or_finished, std::cref(context))};
  setup.set_algorithm("hdf5");
  return [&context, writer = std::make_shared<CheckpointWriter>()](const StepArguments& call) {
    with_path(*call.file, [&] { writer->write(*call.file, context, call.state); });
    call.state.last_checkpoint = call.file->string();
  };
}

}  // namespace

StepKinds checkpoint_steps() {
  return {{.name = "checkpoint",
           .summary = "save all that --restart needs; SIGTERM and SIGUSR1 then save it too, and stop the run",
           .keys = {file_key, every_key},
           .plan = plan_checkpoint,
           .traits = {.has_effects = true, .is_checkpoint = true}}};
}

}  // namespace tessella::detail
