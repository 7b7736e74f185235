#pragma once

#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {
namespace detail {

struct PlanAccess;

}  // namespace detail

/// An operation with its set-up done and its workspace allocated, for the instance, shapes, types and strides that it
/// was made with. Running it neither allocates nor fences, unless it finds regions, or distances with ghosts. Copies
/// share the workspace. Destroy it before Kokkos ends.
class Plan {
 public:
  /// For the `plan_` functions. `name` is a string literal, which names the profiling region of each run. `others` are
  /// the inputs after the job's.
  Plan(const char* name, detail::Job job, detail::OperationPtr operation, std::vector<detail::Array> others = {})
      : name_(name),
        job_(std::move(job)),
        inputs_(std::move(others)),
        operation_(std::move(operation)),
        workspace_(job_.space.allocate("tessella::workspace", operation_->workspace_bytes())) {
    inputs_.insert(inputs_.begin(), job_.in);
  }

  /// Queues the operation on the plan's instance. The Views are the inputs and then the output, as in the call that
  /// made the plan. Throws Error if they differ from the planned ones in number, type, shape or strides, if they
  /// overlap and those did not, or if the instance cannot reach their memory.
  template <class... Views>
  void run(const Views&... views) const {
    run_in_region(views...);
  }

  /// The name of the algorithm that was chosen.
  std::string algorithm() const { return operation_->algorithm(); }
  /// The size of the workspace that the plan holds.
  std::size_t workspace_bytes() const { return operation_->workspace_bytes(); }

 protected:
  /// Returns the operation's results.
  template <class... Views>
  std::vector<double> run_in_region(const Views&... views) const {
    const detail::ProfilingRegion region(name_);
    return run_views(views...);
  }

 private:
  friend struct detail::PlanAccess;

  template <class Exec, class... Views>
  static constexpr bool reachable = (Kokkos::SpaceAccessibility<Exec, typename Views::memory_space>::accessible && ...);

  template <class... Views>
  std::vector<double> run_views(const Views&... views) const {
    using Out = std::tuple_element_t<sizeof...(Views) - 1, std::tuple<Views...>>;
    static_assert(!std::is_const_v<typename Out::value_type>, "tessella: the output View must not be const");
    if (job_.space.on_device() ? !reachable<detail::DeviceExec, Views...> : !reachable<detail::HostExec, Views...>) {
      detail::fail("the plan runs on ", job_.space.name(), ", which cannot reach the memory of these Views");
    }
    const detail::Array arrays[] = {detail::erase_view(views)...};
    return run_arrays({arrays, sizeof...(Views) - 1}, arrays[sizeof...(Views) - 1]);
  }

  static void require_planned(const char* role, const detail::Array& given, const detail::Array& planned) {
    if (given.type == planned.type && given.rank == planned.rank && same_cells(given.with_data(planned.data), planned))
      return;
    const auto describe = [](const detail::Array& array) {
      return detail::text(type_name(array.type), " of shape ", detail::shape_text(array.box.extents(), array.rank),
                          " and strides ", detail::shape_text(array.stride, array.rank));
    };
    detail::fail("the plan's ", role, " is ", describe(planned), ", but this one is ", describe(given));
  }

  std::vector<double> run_arrays(std::span<const detail::Array> in, const detail::Array& out) const {
    if (in.size() != inputs_.size())
      detail::fail("the plan takes ", inputs_.size() + 1, " Views, but was given ", in.size() + 1);
    for (std::size_t i = 0; i < in.size(); ++i) require_planned("input", in[i], inputs_[i]);
    require_planned("output", out, job_.out);
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (overlap(in[i], out) && !overlap(inputs_[i], job_.out))
        detail::fail("input and output overlap, but the plan was made for separate Views; make it with these");
    }
    std::vector<double> results;
    if (!out.box.empty())
      operation_->run({.in = in, .out = {&out, 1}, .workspace = workspace_.get(), .results = &results});
    return results;
  }

  const char* name_;
  detail::Job job_;
  std::vector<detail::Array> inputs_;
  detail::OperationPtr operation_;
  detail::Buffer workspace_;
};

namespace detail {

struct PlanAccess {
  /// For a one-shot call, which has opened the region already: a tool would count a second one of that name twice.
  template <class... Views>
  static std::vector<double> run(const Plan& plan, const Views&... views) {
    return plan.run_views(views...);
  }
};

template <class Exec, class In, class Out>
Job make_job(const Exec& exec, const In& in, const Out& out, const Tile& tile = {}) {
  check_views<Exec, In, Out>();
  const Array source = erase_view(in);
  const Array target = erase_view(out);
  return {erase_space(exec),      source, target, source.box.end, requested_tile(tile, source.rank),
          overlap(source, target)};
}

}  // namespace detail
}  // namespace tessella
