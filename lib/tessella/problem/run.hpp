#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tessella/distributed/block.hpp"
#include "tessella/distributed/ranks.hpp"
#include "tessella/problem/error.hpp"
#include "tessella/problem/report.hpp"
#include "tessella/problem/step_function.hpp"
#include "tessella/problem/step_kind.hpp"

// This header needs no Kokkos. To pass Views or an instance, include <tessella/problem/problem.hpp>.
namespace tessella {
namespace detail {
class Source;

struct BoundView {
  AnyArray view;
  Block block;
};
using BoundViews = std::map<std::string, BoundView>;
}  // namespace detail

/// How far a run is, among the steps outside all loops.
struct Progress {
  int step = 0;  ///< from 1
  int steps = 0;
  int line = 0;
  std::string_view kind{};
  double done = -1;  ///< the fraction of a loop's passes; negative in other steps
  /// In a `for` over files: the number of this one from 1, their count, and its name.
  Index file = 0, files = 0;
  std::string file_name{};
};

struct RunOptions {
  std::filesystem::path output_dir{};
  /// A checkpoint of this problem to go on from.
  std::filesystem::path restart{};
  /// Each of them runs the same problem, and gets the same results or the same error.
  Ranks ranks{};
  /// Lets a new run replace the checkpoint of one that did not finish.
  bool fresh = false;
  /// The fields that the report holds afterwards. Such a report must be destroyed before Kokkos ends.
  std::vector<std::string> keep{};
  /// Also keeps every other field, but for those whose value is in the host program's own array.
  bool keep_all = false;
  /// Called before each step outside all loops, and before each pass of a loop.
  std::function<void(const Progress&)> progress{};
  /// Once this is true on any rank, the run ends its pass, saves its checkpoint if it has one, and returns. Either all
  /// ranks give it, or none; several look at it about four times a second.
  const std::atomic<bool>* stop = nullptr;
  /// Told each warning as it arises.
  std::function<void(const std::string&)> warn{};
  /// The caller's own warnings. They are told once the problem is known to be valid, and join the report.
  std::vector<std::string> warnings{};
  /// Where the caller will save the report. The run is refused if that would fail or harm a file, or a step writes it.
  std::filesystem::path report{};
};

struct CheckOptions {
  std::filesystem::path output_dir{};
  /// Plans for so many MPI ranks.
  int ranks = 1;
};

/// A problem file, with what a host program adds to it.
class Problem {
 public:
  /// Each setting is "NAME=VALUE", as for the driver's --set.
  static Problem load(const std::filesystem::path& file, const std::vector<std::string>& settings = {});
  /// Input paths are relative to the current folder.
  static Problem parse(const std::string& yaml, const std::vector<std::string>& settings = {});

  /// One more setting. Messages about its value name `source`, or else --set.
  void set(const std::string& setting, const std::string& source = {});

  /// Makes a View that field's cells, in place of its `init` or `values`. After a run, even a failed one, the View
  /// holds the field's value. Steps work in the View itself if it has no gaps and the problem's layout, else in a copy.
  ///
  /// `block` says which of the View's cells are ghosts, and where the others lie in the field. Fields of that shape
  /// are then cut as the ranks' Views are. If the blocks overlap or leave gaps, the run throws on every rank.
  void bind(const std::string& field, const AnyArray& view, const Block& block = {});

  /// Lets that field begin with an array's cells, in place of its `file`, `init` or `values`, on one rank. The array is
  /// never written, and steps may give the field another shape or type. It is copied if they write the field.
  void supply(const std::string& field, const AnyArray& array);

  /// It hides a built-in step of the same name.
  void add_step(StepKind kind);
  /// The built-in ones and the host program's.
  const std::vector<StepKind>& step_kinds() const;

  /// A line for each step; or the keys of one step, or of "fields".
  std::string help(const std::string& subject = {}) const;
  /// A JSON Schema of problem files, for editors.
  std::string schema() const;

  /// Kokkos's name for the space that `execution.space` asks for. Throws if this build lacks it.
  std::string space() const;
  bool has_checkpoint() const;
  /// What a declared field is like, from its keys and its file's header.
  ArrayInfo describe(const std::string& field) const;

  /// Does all that a run does before its first step, but reads no cells, and needs no initialised Kokkos. The report
  /// has the fields, the plans and the peak memory. Throws an InputError.
  Report check(const CheckOptions& options = {}) const;

  /// Runs on the default instance of `space()`, and waits for it. Throws an InputError before the first step has run,
  /// and a RunError after.
  Report run(const RunOptions& options = {}) const;
  /// The same on that instance, whatever `execution.space` says.
  template <class Exec>
  requires requires { typename Exec::execution_space; }
  Report run(const Exec& exec, const RunOptions& options = {}) const {
    return run_on(detail::erase_space(exec), options);
  }

  /// Plans the problem's only step, on that instance, for arrays like those that were supplied. Of those it reads only
  /// elements and weights, which must be on the host. Other fields' declarations count only for an output's type.
  /// Throws an InputError.
  template <class Exec>
  StepFunction function(const Exec& exec) const {
    return function_on(detail::erase_space(exec));
  }

  /// Runs each step once but those with effects, times its candidate tiles, and remembers the best. Throws as `run`.
  Report tune(const RunOptions& options = {}) const;

 private:
  explicit Problem(std::shared_ptr<const detail::Source> source) : source_(std::move(source)) {}
  Report run_on(const detail::Space& space, const RunOptions& options) const;
  StepFunction function_on(const detail::Space& space) const;

  std::shared_ptr<const detail::Source> source_;
  detail::BoundViews bindings_;
};

/// Runs `work` on each of the ranks. If it throws on any, all throw the same Error or InputError.
void together(const Ranks& ranks, const std::function<void()>& work);

/// Whether a GPU's formulas can be compiled at run time, which takes NVRTC.
bool can_generate_kernels();
/// The program that compiles a CPU's formulas at run time. Empty if they are interpreted.
std::string formula_compiler();

}  // namespace tessella
