#include "tessella/io/detail/stream/run_mark.hpp"
#include "tessella/problem/detail/checkpoint/reader.hpp"
#include "tessella/problem/detail/checkpoint/writer.hpp"
#include "tessella/problem/detail/file_name.hpp"

namespace tessella::detail {
namespace {

void require_own_or_finished(const Context& context, const Path& path) {
  context.protected_files.require_spared(path);
  if (context.fresh || stamp_of(path).size == 0) return;
  if (!context.restart.empty() && normal_path(path) == normal_path(context.restart)) return;
  const auto status = checkpoint_status(path);
  if (!status) fail("exists, and is no checkpoint that can be read; write elsewhere, or replace it with --fresh");
  if (status->finished || is_own(status->run_mark, context.run_mark)) return;
  fail("is the checkpoint of a run that ", status->run_mark.empty() ? "may not have" : "has not",
       " finished; go on with --restart '", path.string(), "', or replace it with --fresh");
}

Action plan_checkpoint(Setup& setup) {
  FileName name(setup, setup.keys.at("file"));
  name.guard(setup, std::bind_front(require_own_or_finished, std::cref(setup.context)));
  const Path example = name.example(setup.state);
  if (!setup.space().can_run()) with_path(example, [&] { claim_dataset(setup, example, "a checkpoint"); });
  return {[name, &context = setup.context, writer = std::make_shared<CheckpointWriter>()](const StepArguments& call) {
            const Path path = name.claim(call.state);
            with_path(path, [&] { writer->write(path, context, call.state); });
            call.state.last_checkpoint = path.string();
          },
          "hdf5"};
}

}  // namespace

void define_checkpoint(StepDefinitions& steps) {
  steps.push_back({"checkpoint",
                   "save all that --restart needs; SIGTERM and SIGUSR1 then save it too, and stop the run",
                   {file_key, every_key},
                   plan_checkpoint,
                   true});
}

}  // namespace tessella::detail
