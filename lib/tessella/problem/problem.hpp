#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tessella/distributed/ranks.hpp"
#include "tessella/problem/detail/document.hpp"
#include "tessella/problem/detail/run.hpp"
#include "tessella/problem/error.hpp"
#include "tessella/problem/report.hpp"
#include "tessella/problem/step_kind.hpp"

namespace tessella {

struct RunOptions {
  std::filesystem::path output_dir{};
  /// A checkpoint of this problem to go on from.
  std::filesystem::path restart{};
  /// Each of them runs the same problem, and gets the same results or the same error.
  Ranks ranks{};
  /// Lets a new run replace the checkpoint of one that did not finish.
  bool fresh = false;
};

/// A problem file inside a host program.
class Problem {
 public:
  /// Each setting is "NAME=VALUE", as for the driver's --set.
  static Problem load(const std::filesystem::path& file, const std::vector<std::string>& settings = {}) {
    return Problem(detail::make_document(detail::load_yaml(file), file, settings));
  }
  /// Input paths are relative to the current folder.
  static Problem parse(const std::string& yaml, const std::vector<std::string>& settings = {}) {
    return Problem(detail::make_document(detail::parse_yaml(yaml, "problem"), {}, settings));
  }

  /// Makes the View that field's cells, in place of any that the file gives it. After a run, even a failed one, the
  /// View holds the field's value. Steps work in the View itself if it has no gaps and the problem's layout, else in a
  /// copy. On many ranks, the field is their Views, one behind the other on the first axis.
  template <class View>
  void bind(const std::string& field, const View& view) {
    static_assert(detail::is_view<View>, "tessella: only a Kokkos::View can be bound to a field");
    static_assert(detail::rank_of<View> >= 1 && detail::rank_of<View> <= 3,
                  "tessella: a View must have rank 1, 2 or 3");
    using Memory = typename View::memory_space;
    detail::add_binding(
        document_, field,
        {detail::erase_view(view), !std::is_const_v<typename View::value_type>, std::make_shared<const View>(view),
         Kokkos::SpaceAccessibility<detail::HostExec, Memory>::accessible,
         Kokkos::SpaceAccessibility<detail::DeviceExec, Memory>::accessible});
  }

  /// It hides a built-in step of the same name.
  void add_step(const StepKind& kind) {
    detail::StepDefinition definition{
        kind.name, kind.summary, {}, [plan = kind.plan, on_shares = kind.on_shares](detail::Setup& setup) {
          if (!on_shares && !setup.comm().alone())
            detail::fail("this step of the host program runs on one rank only, as its kind does not set on_shares");
          StepSetup own(setup);
          return detail::Action{[work = plan(own), space = setup.space()](const detail::StepArguments& arguments) {
                                  work(StepCall(arguments, space));
                                },
                                "host program"};
        }};
    for (const StepKey& key : kind.keys) definition.keys.push_back({key.name, key.help, key.required});
    std::erase_if(document_.steps, [&](const detail::StepDefinition& other) { return other.name == kind.name; });
    document_.steps.push_back(std::move(definition));
  }

  /// One step's keys, or a line for each step.
  std::string help(const std::string& step = {}) const { return detail::step_help(document_.steps, step); }

  /// Runs on that instance, whatever `execution.space` says, and waits for it. Throws an InputError before the first
  /// step has run, and an Error after.
  template <class Exec>
  Report run(const Exec& exec, const RunOptions& options = {}) const {
    detail::RunRecord record = detail::run_document(document_, detail::erase_space(exec),
                                                    {.output_folder = options.output_dir,
                                                     .restart = options.restart,
                                                     .comm = detail::Communicator(options.ranks),
                                                     .fresh = options.fresh});
    if (!record.failure.empty()) throw Error(record.failure);
    return Report(std::move(record));
  }

 private:
  explicit Problem(detail::Document document) : document_(std::move(document)) {}

  detail::Document document_;
};

}  // namespace tessella
