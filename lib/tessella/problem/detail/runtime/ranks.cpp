#include "tessella/problem/detail/runtime/ranks.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/io/detail/stream/reading_ranks.hpp"

namespace tessella::detail {
namespace {

void require_same(
    const Communicator& comm, const std::string& description,
    const char* fault =
        "have different problems, flags, folders or input files; to run each process by itself, set TESSELLA_MPI=0") {
  const std::vector<std::uint64_t> sums = comm.all_gather(std::vector{checksum(description)});
  const auto other = std::ranges::find_if(sums, [&](std::uint64_t sum) { return sum != sums[0]; });
  if (other != sums.end()) throw InputError(text("ranks 0 and ", other - sums.begin(), ' ', fault));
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

std::map<std::string, Binding> bindings_of(const Communicator& comm, const BoundViews& views, bool must_tile) {
  std::string kinds;
  for (const auto& [name, bound] : views)
    kinds +=
        text(name, ' ', type_name(bound.view.type()), ' ', bound.view.rank(), bound.view.access().writable ? '+' : '-');
  require_same(comm, kinds,
               "bind different fields, or Views of different types; a rank without cells binds an empty View");
  std::map<std::string, Binding> bindings;
  for (const auto& [name, bound] : views) {
    try {
      bindings.try_emplace(name, comm, bound.view, bound.block, must_tile);
    } catch (const Error& error) {
      throw InputError(text("the View that is bound to '", name, "': ", error.what()));
    }
  }
  return bindings;
}

void require_one_problem(const Context& context) {
  const int readers = Place::of_flag("tessella").blame([&] { return ReadingRanks(context.comm()).count(); });
  require_same(context.comm(), text(context.model.checksum, context.space.name(), readers));
}

void require_same_files(const Context& context, const Trace& trace) {
  if (context.comm().alone()) return;
  const auto spelling = [](const Path& path) {
    return (std::filesystem::current_path() / path).lexically_normal().string() + '\n';
  };
  std::string description;
  if (!context.files->readers.empty() || !context.files->readings.empty())
    description += spelling(context.model.file.parent_path());
  if (!trace.files.empty()) description += spelling(context.options.output_dir);
  if (!context.options.restart.empty()) description += spelling(context.options.restart);
  for (const Contract* declared : trace.declarations()) description += declared->writes[0].info.text();
  const Batches& batches = *context.files->batches;
  require_same(context.comm(), text(description, batches.checksum_of(batches.names.size())));
}

}  // namespace tessella::detail
