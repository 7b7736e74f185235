#include "tessella/problem/detail/runtime/ranks.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/cache.hpp"

namespace tessella::detail {
namespace {

void require_same(const Communicator& comm, const std::string& description) {
  const std::vector<std::uint64_t> sums = comm.all_gather(std::vector{checksum(description)});
  const auto other = std::ranges::find_if(sums, [&](std::uint64_t sum) { return sum != sums[0]; });
  if (other == sums.end()) return;
  throw InputError(text(
      "ranks 0 and ", other - sums.begin(),
      " have different problems, flags, folders or input files; to run each process by itself, set TESSELLA_MPI=0"));
}

std::vector<Box3> stacked_boxes(const Communicator& comm, const std::string& name, const Array& own) {
  const int axis = 3 - own.rank;
  std::vector<Box3> boxes = comm.all_gather(std::vector{own.box});
  Index3 end = boxes[0].end;
  end[axis] = 0;
  for (Box3& box : boxes) {
    box.begin[axis] = end[axis];
    box.end[axis] = end[axis] += box.end[axis];
    if (box.end != end)
      throw InputError("the Views that the ranks bind to '" + name + "' may differ only on their first axis");
  }
  return boxes;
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

std::map<std::string, Binding> stacked_bindings(const Communicator& comm,
                                                const std::map<std::string, AnyArray>& views) {
  std::string kinds;
  for (const auto& [name, view] : views)
    kinds += text(name, ' ', type_name(view.type()), ' ', view.rank(), view.access().writable ? '+' : '-');
  require_same(comm, kinds);
  std::map<std::string, Binding> bindings;
  for (const auto& [name, view] : views)
    bindings[name] = {view, comm.alone() ? std::vector<Box3>() : stacked_boxes(comm, name, view.cells())};
  return bindings;
}

void require_one_problem(const Context& context, const Trace& trace) {
  if (context.comm().alone()) return;
  const auto spelling = [](const Path& path) {
    return (std::filesystem::current_path() / path).lexically_normal().string() + '\n';
  };
  std::string description = text(context.model.checksum, context.space.name());
  if (!context.files->readers.empty()) description += spelling(context.model.file.parent_path());
  if (!trace.files.empty()) description += spelling(context.options.output_dir);
  if (!context.options.restart.empty()) description += spelling(context.options.restart);
  for (const Contract* declared : trace.declarations()) description += declared->writes[0].info.text();
  require_same(context.comm(), description);
}

}  // namespace tessella::detail
