#include "tessella/problem/detail/checkpoint.hpp"

#include "tessella/problem/detail/file_name.hpp"

namespace tessella::detail {
namespace {

Action plan_checkpoint(Setup& setup) {
  const FileName name(setup, setup.keys.at("file"));
  return {[name, &context = setup.context](const StepArguments& call) {
            const Path path = name(call.state);
            with_path(path, [&] { write_checkpoint(path, context, call.state); });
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
