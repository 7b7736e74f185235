#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {
namespace detail {

struct PlanAccess;

}  // namespace detail

/// An operation with its set-up done and its workspace allocated, for the instance, shapes, types and strides that it
/// was made with. Running it does not allocate, and only distances with ghosts fence. Copies share the workspace.
/// Destroy it before Kokkos ends.
class Plan {
 public:
  /// For the `plan_` functions. `name` is a string literal, which names the profiling region of each run.
  Plan(const char* name, detail::Job job, detail::OperationPtr operation)
      : name_(name),
        job_(std::move(job)),
        operation_(std::move(operation)),
        workspace_(job_.space.allocate("tessella::workspace", operation_->workspace_bytes())) {}

  /// Queues the operation on the plan's instance. Throws Error if the Views differ from the planned ones in type, shape
  /// or strides, if they overlap and those did not, or if the instance cannot reach their memory.
  template <class In, class Out>
  void run(const In& in, const Out& out) const {
    const detail::ProfilingRegion region(name_);
    run_views(in, out);
  }

  /// The name of the algorithm that was chosen.
  std::string algorithm() const { return operation_->algorithm(); }
  /// The size of the workspace that the plan holds.
  std::size_t workspace_bytes() const { return operation_->workspace_bytes(); }

 private:
  friend struct detail::PlanAccess;

  template <class Exec, class... Views>
  static constexpr bool reachable = (Kokkos::SpaceAccessibility<Exec, typename Views::memory_space>::accessible && ...);

  template <class In, class Out>
  void run_views(const In& in, const Out& out) const {
    static_assert(!std::is_const_v<typename Out::value_type>, "tessella: the output View must not be const");
    if (job_.space.on_device() ? !reachable<detail::DeviceExec, In, Out> : !reachable<detail::HostExec, In, Out>) {
      detail::fail("the plan runs on ", job_.space.name(), ", which cannot reach the memory of these Views");
    }
    run_arrays(detail::erase_view(in), detail::erase_view(out));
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

  void run_arrays(const detail::Array& in, const detail::Array& out) const {
    require_planned("input", in, job_.in);
    require_planned("output", out, job_.out);
    if (!job_.overlaps && overlap(in, out)) {
      detail::fail("input and output overlap, but the plan was made for separate Views; make it with these");
    }
    if (!out.box.empty()) run_unary(*operation_, in, out, workspace_.get());
  }

  const char* name_;
  detail::Job job_;
  detail::OperationPtr operation_;
  detail::Buffer workspace_;
};

namespace detail {

struct PlanAccess {
  /// For a one-shot call, which has opened the region already: a tool would count a second one of that name twice.
  template <class In, class Out>
  static void run(const Plan& plan, const In& in, const Out& out) {
    plan.run_views(in, out);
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
