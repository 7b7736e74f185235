#include "tessella/problem/detail/run.hpp"

#include <algorithm>
#include <limits>

#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/distributed/detail/memory.hpp"
#include "tessella/io/detail/stream/run_mark.hpp"
#include "tessella/problem/detail/runner.hpp"

// The phases of a run: rehearse, load, rehearse again if the data can change the verdict, and run.
namespace tessella::detail {
namespace {

struct Rehearsal {
  RunRecord record;
  std::set<std::string> wanted_cells;
  std::set<int> cramped;
  std::vector<std::string> names;
};

Context context_for(const Space& space, const RunRequest& request, const std::string& run_mark) {
  return {.space = space,
          .channel = {request.comm, {}},
          .output_folder = request.output_folder,
          .warn = request.warn,
          .restart = request.restart,
          .report = request.report,
          .fresh = request.fresh,
          .run_mark = run_mark};
}

/// That of the run which a restart goes on with, or a new one.
std::string run_mark_for(const RunRequest& request) {
  const auto saved = request.restart.empty() ? std::nullopt : checkpoint_status(request.restart);
  return request.comm.first(saved && !saved->run_mark.empty() ? saved->run_mark : new_run_mark(saved.has_value()));
}

Rehearsal rehearse_with(const Document& document, const Context& context, std::size_t room,
                        const KnownCells& known = {}) {
  Runner runner(document, context, room);
  runner.load_fields(known);
  runner.run_steps();
  runner.hand_back();
  return {runner.finish(), runner.wanted_cells(), runner.cramped(), runner.names()};
}

std::string spelled(const Node& node) {
  std::string all = text(node.word.size(), ':', node.word, '(');
  for (const auto* part : {&node.keys, &node.items}) {
    for (const Node& inner : *part) all += spelled(inner);
  }
  return all + ')';
}

/// The folders and files that the run depends on.
std::string paths_of(const Document& document, const RunRequest& request) {
  const auto spelling = [](const Path& path) {
    return (std::filesystem::current_path() / path).lexically_normal().string() + '\n';
  };
  const Node* fields = document.root.find("fields");
  const bool reads = fields != nullptr && names_in(*fields).contains("file");
  const bool writes = has_step(document, "write") || has_step(document, "preview") || has_step(document, "checkpoint");
  return (reads ? spelling(document.file.parent_path()) : "") + (writes ? spelling(request.output_folder) : "") +
         (request.restart.empty() ? "" : spelling(request.restart));
}

void require_one_problem(const Communicator& comm, const std::string& description) {
  const std::vector<std::uint64_t> sums = comm.all_gather(std::vector{checksum(description)});
  const auto other = std::find_if(sums.begin(), sums.end(), [&](std::uint64_t sum) { return sum != sums[0]; });
  if (other == sums.end()) return;
  throw InputError(text(
      "ranks 0 and ", other - sums.begin(),
      " have different problems, flags, folders or input files; to run each process by itself, set TESSELLA_MPI=0"));
}

/// The document with the ranks' Views of each field one behind the other.
Document with_stacked_bindings(Document document, const Communicator& comm) {
  std::string kinds;
  for (const auto& [name, binding] : document.bindings) {
    const Array& array = binding.array;
    kinds += text(name, ' ', type_name(array.type), ' ', array.rank, binding.writable ? '+' : '-');
  }
  require_one_problem(comm, kinds);
  for (auto& [name, binding] : document.bindings) {
    const int axis = 3 - binding.array.rank;
    binding.boxes = comm.all_gather(std::vector{binding.array.box});
    Index3 end = binding.boxes[0].end;
    end[axis] = 0;
    for (Box3& box : binding.boxes) {
      box.begin[axis] = end[axis];
      box.end[axis] = end[axis] += box.end[axis];
      if (box.end != end)
        throw InputError("the Views that the ranks bind to '" + name + "' may differ only on their first axis");
    }
    binding.array.box = binding.boxes[comm.rank()];
  }
  return document;
}

RunRecord run_phases(const Document& document, const Space& space, const RunRequest& request) {
  constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();
  const Communicator& comm = request.comm;
  for (const auto& [name, binding] : document.bindings) {
    if (!(space.on_device() ? binding.on_device : binding.on_host))
      throw InputError(text(space.name(), " cannot reach the memory of the View that is bound to '", name, "'"));
  }
  const std::size_t room = memory_per_rank(space, comm);
  const std::string run_mark = run_mark_for(request);
  Context planning = context_for(Space::for_planning(space.kind()), request, run_mark);
  Rehearsal first = rehearse_with(document, planning, room);
  planning.warn = nullptr;
  if (!comm.alone()) {
    std::string description = spelled(document.root) + space.name() + paths_of(document, request);
    for (const FieldRecord& field : first.record.fields) description += field.info.text();
    require_one_problem(comm, description);
  }
  if (!request.warning.empty()) request.warn(first.record.warnings.emplace_back(request.warning));
  const bool checkpoints = has_step(document, "checkpoint");
  Context context = context_for(space, request, run_mark);
  context.progress = request.progress;
  context.stop = checkpoints ? request.stop : nullptr;
  context.identity = checkpoints || !request.restart.empty() ? std::make_shared<Identity>() : nullptr;
  context.cramped = first.cramped;
  Runner runner(document, context, room, request.tunes);
  if (!request.restart.empty()) {
    runner.restore(request.restart);
  } else {
    runner.load_fields();
    if (const KnownCells known = runner.cells_of(first.wanted_cells); !known.empty())
      rehearse_with(document, planning, no_limit, known);
  }
  runner.foresee(first.names, first.record.steps);
  std::string failure;
  bool stopped = false;
  try {
    together(comm, [&] { stopped = !runner.run_steps(); });
  } catch (const Error& error) {
    failure = error.what();
  }
  runner.hand_back();
  RunRecord record = runner.finish();
  record.failure = failure;
  record.stopped = stopped && failure.empty();
  record.warnings.insert(record.warnings.begin(), first.record.warnings.begin(), first.record.warnings.end());
  space.fence();
  return record;
}

}  // namespace

void together(const Communicator& comm, const std::function<void()>& work) {
  if (comm.alone()) return work();
  const auto failure = comm.attempt(work, [](const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    return text(dynamic_cast<const InputError*>(&error) != nullptr ? 'i' : 'e',
                no_memory ? "out of memory" : error.what());
  });
  if (!failure) return;
  if (failure->starts_with('i')) throw InputError(failure->substr(1));
  throw Error(failure->substr(1));
}

RunRecord rehearse(const Document& document, Space::Kind kind, const RunRequest& request) {
  const Space space = Space::for_planning(kind);
  return rehearse_with(document, context_for(space, request, {}), memory_per_rank(space, request.comm)).record;
}

RunRecord run_document(const Document& document, const Space& space, const RunRequest& request) {
  if (request.comm.alone()) return run_phases(document, space, request);
  RunRecord record;
  together(request.comm, [&] { record = run_phases(with_stacked_bindings(document, request.comm), space, request); });
  return record;
}

}  // namespace tessella::detail
