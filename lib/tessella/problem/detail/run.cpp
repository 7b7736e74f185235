#include "tessella/problem/detail/run.hpp"

#include <limits>

#include "tessella/problem/detail/runner.hpp"

// The phases of a run: rehearse, load, rehearse again if the data can change the verdict, and run.
namespace tessella::detail {
namespace {

struct Rehearsal {
  RunRecord record;
  std::set<std::string> wanted_cells;
};

Rehearsal rehearse_with(const Document& document, Space::Kind kind, const RunRequest& request, std::size_t room,
                        const KnownCells& known = {}) {
  Runner runner(document,
                {.space = Space::for_planning(kind), .output_folder = request.output_folder, .warn = request.warn},
                room);
  runner.load_fields(known);
  runner.run_steps();
  runner.hand_back();
  return {runner.finish(), runner.wanted_cells()};
}

}  // namespace

RunRecord rehearse(const Document& document, Space::Kind kind, const RunRequest& request) {
  return rehearse_with(document, kind, request, available_memory(Space::for_planning(kind))).record;
}

RunRecord run_document(const Document& document, const Space& space, const RunRequest& request) {
  constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();
  for (const auto& [name, binding] : document.bindings) {
    if (!(space.on_device() ? binding.on_device : binding.on_host))
      throw InputError(text(space.name(), " cannot reach the memory of the View that is bound to '", name, "'"));
  }
  const Rehearsal first = rehearse_with(document, space.kind(), request, available_memory(space));
  Runner runner(document,
                {.space = space,
                 .output_folder = request.output_folder,
                 .warn = request.warn,
                 .progress = request.progress,
                 .stop = request.stop},
                no_limit, request.tunes);
  if (!request.restart.empty()) {
    runner.restore(request.restart);
  } else {
    runner.load_fields();
    if (const KnownCells known = runner.cells_of(first.wanted_cells); !known.empty())
      rehearse_with(document, space.kind(), {request.output_folder}, no_limit, known);
  }

  std::string failure;
  bool stopped = false;
  try {
    stopped = !runner.run_steps();
  } catch (const Error& error) {
    failure = error.what();
  }
  runner.hand_back();
  RunRecord record = runner.finish();
  record.failure = failure;
  record.stopped = stopped;
  record.warnings.insert(record.warnings.begin(), first.record.warnings.begin(), first.record.warnings.end());
  space.fence();
  return record;
}

}  // namespace tessella::detail
