#include "tessella/core/detail/text.hpp"
#include "tessella/distributed/detail/executor.hpp"
#include "tessella/distributed/detail/memory.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/morphology/detail/distance/ghost_check.hpp"

// Local thickness: the distances, and then the balls that have them as radii.
namespace tessella::detail {
namespace {

class LocalThickness final : public UnaryOperation {
 public:
  LocalThickness(const Job& job, const Spacing& spacing, const FaceRules& rules)
      : radii_(arena_.take(packed_array(nullptr, Type::float32, job.in.rank, job.in.box, memory_order(job.out)))),
        distance_(plan_distance({job.space, job.in, radii_.geometry, job.shape}, spacing, rules)),
        balls_(plan_covering_balls({job.space, radii_.geometry, job.out, job.shape}, spacing, rules)),
        check_(GhostCheck::for_thickness(job, spacing)) {
    for (const std::size_t bytes : {distance_->workspace_bytes(), balls_->workspace_bytes(), check_.workspace_bytes()})
      arena_.lend(bytes);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array radii = radii_.in(workspace);
    run_unary(*distance_, in, radii, arena_.scratch(workspace));
    check_.run(radii, arena_.scratch(workspace));
    run_unary(*balls_, radii, out, arena_.scratch(workspace));
  }
  std::string algorithm() const override { return balls_->algorithm(); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Arena arena_;
  Arena::Cells radii_;
  OperationPtr distance_, balls_;
  GhostCheck check_;
};

/// The halo is as wide as the largest ball, so the second half is planned when the distances are known.
class ThicknessOnBlocks final : public UnaryOperation {
 public:
  ThicknessOnBlocks(const Job& job, const Spacing& spacing, const FaceRules& rules)
      : job_(job),
        spacing_(spacing),
        rules_(rules),
        radii_(arena_.take(job.out)),
        distance_(plan_distance(job, spacing, rules)) {
    arena_.lend(greater(distance_->workspace_bytes(), statistics_workspace(job.space)));
    job_.in = job.out;
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array radii = radii_.in(workspace);
    run_unary(*distance_, in, radii, arena_.scratch(workspace));
    const double largest = job_.distribution->statistics(radii, nullptr, arena_.scratch(workspace)).most;
    if (std::isinf(largest)) return copy_cells(job_.space, radii, out);
    const OperationPtr balls = plan_balls(largest);
    run_unary(*balls, radii, out, job_.space.allocate("tessella::workspace", balls->workspace_bytes()).get());
  }
  std::string algorithm() const override { return covering_balls_name(job_.space); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  OperationPtr plan_balls(double largest) const {
    Index3 width{};
    for (int axis = 0; axis < 3; ++axis)
      width[axis] = 1 + static_cast<Index>(lesser(largest / spacing_[axis], static_cast<double>(job_.shape[axis])));
    OperationPtr balls = plan_local(job_, *job_.distribution, halo_of(width, make_edges(rules_, job_.shape)), {},
                                    [&](const Job& piece) { return plan_covering_balls(piece, spacing_, rules_); });
    if (const std::size_t free = memory_per_rank(job_.space, job_.distribution->comm());
        balls->workspace_bytes() > free) {
      fail("not enough memory: the largest ball has radius ", largest, ", so its halo needs ",
           bytes_text(static_cast<double>(balls->workspace_bytes())), ", but ", bytes_text(static_cast<double>(free)),
           " is available for each rank");
    }
    return balls;
  }

  Job job_;
  Spacing spacing_;
  FaceRules rules_;
  Arena arena_;
  Arena::Cells radii_;
  OperationPtr distance_;
};

}  // namespace

OperationPtr plan_local_thickness(const Job& job, const Spacing& spacing, const FaceRules& rules) {
  if (is_on_blocks(job)) return std::make_shared<ThicknessOnBlocks>(job, spacing, rules);
  return std::make_shared<LocalThickness>(job, spacing, rules);
}

}  // namespace tessella::detail
