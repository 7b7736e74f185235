#include "tessella/formula/detail/interpret/evaluator.hpp"

namespace tessella::detail {
namespace {

class SourcePlanes final : public Operation {
 public:
  SourcePlanes(const GridJob& job, OperationPtr regular, OperationPtr full,
               std::shared_ptr<const std::set<Index>> planes)
      : axis_(outermost_axis(job.placement.whole, job.order)),
        origin_(job.placement.origin[axis_]),
        first_(job.box.begin[axis_]),
        group_(job.space.on_device() ? 4 : 1),
        regular_(std::move(regular)),
        full_(std::move(full)),
        planes_(std::move(planes)) {}

  void run(const Call& call) const override {
    const Index end = call.out[0].box.end[axis_];
    Index done = call.out[0].box.begin[axis_];
    for (auto plane = planes_->lower_bound(origin_ + done); plane != planes_->end() && *plane < origin_ + end;) {
      const Index from = greater(done, group_of(*plane));
      Index to = from;
      for (; plane != planes_->end() && group_of(*plane) <= to; ++plane) to = group_of(*plane) + group_;
      run_on(*regular_, call, done, from);
      run_on(*full_, call, from, done = lesser(to, end));
    }
    run_on(*regular_, call, done, end);
  }
  std::string algorithm() const override { return regular_->algorithm(); }
  std::size_t workspace_bytes() const override {
    return std::max(regular_->workspace_bytes(), full_->workspace_bytes());
  }
  bool reduces() const override { return regular_->reduces() && full_->reduces(); }

 private:
  /// The first of the piece's planes that are computed with that one of the whole grid.
  Index group_of(Index plane) const { return first_ + (plane - origin_ - first_) / group_ * group_; }

  void run_on(const Operation& kernel, Call call, Index begin, Index end) const {
    if (begin >= end) return;
    Box3 box = call.out[0].box;
    box.begin[axis_] = begin;
    box.end[axis_] = end;
    outputs_.clear();
    for (const Array& output : call.out) outputs_.push_back(output.piece(box));
    call.out = outputs_;
    kernel.run(call);
  }

  int axis_;
  Index origin_, first_;
  Index group_;  ///< a GPU's thread takes up to so many planes
  OperationPtr regular_, full_;
  std::shared_ptr<const std::set<Index>> planes_;
  mutable std::vector<Array> outputs_;
};

}  // namespace

OperationPtr plan_source_planes(const GridJob& job, OperationPtr regular, OperationPtr full,
                                std::shared_ptr<const std::set<Index>> planes) {
  return std::make_shared<SourcePlanes>(job, std::move(regular), std::move(full), std::move(planes));
}

}  // namespace tessella::detail
