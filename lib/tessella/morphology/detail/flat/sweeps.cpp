#include "tessella/morphology/detail/flat/sweeps.hpp"

#include "tessella/arrays/detail/chain.hpp"
#include "tessella/arrays/detail/copy.hpp"
#include "tessella/core/detail/grid/partition.hpp"

namespace tessella::detail {
namespace {

/// A sweep on arrays in memory order. Lines whose faces add cells are first copied into longer ones.
class LinePass {
 public:
  LinePass(const Sweep& sweep, const Order& order, const Index3& shape, Type real)
      : sweep_(sweep), axis_(order.inverse().logical[sweep.axis]), real_(real), shape_(shape) {
    for (int side = 0; side < 2; ++side) {
      const Rule rule = sweep.faces[side].rule;
      margins_[side] = rule == Rule::periodic ? shape[axis_] / 2 : (rule == Rule::constant ? 1 : 0);
      shape_[axis_] += margins_[side];
    }
  }

  std::size_t workspace_bytes(const Space& space) const {
    return padded_bytes() + envelope_workspace(space, shape_, axis_, real_);
  }

  void run(const Space& space, const Array& from, const Array& to, std::byte* workspace) const {
    if (padded_bytes() == 0) return run_envelope(space, {from, to, axis_, real_, sweep_.rule, shape_}, workspace);
    const Array padded = packed_array(workspace, real_, 3, {{}, shape_});
    const Index length = from.box.extent(axis_);
    copy_cells(space, from, planes(padded, margins_[0], length));
    for (int side = 0; side < 2; ++side) {
      if (margins_[side] == 0) continue;
      const Array margin = planes(padded, side == 0 ? 0 : margins_[0] + length, margins_[side]);
      if (sweep_.faces[side].rule == Rule::constant) {
        fill_cells(space, margin, sweep_.faces[side].value);
      } else {
        copy_cells(space, planes(from, side == 0 ? length - margins_[0] : 0, margins_[side]), margin);
      }
    }
    const Array out = to.moved_to(to.box.begin - from.box.begin + planes(padded, margins_[0], length).box.begin);
    run_envelope(space, {padded, out, axis_, real_, sweep_.rule, shape_}, workspace + padded_bytes());
  }

 private:
  std::size_t padded_bytes() const {
    return margins_[0] + margins_[1] > 0 ? aligned(volume(shape_) * size_of(real_)) : 0;
  }
  Array planes(const Array& array, Index first, Index count) const {
    Box3 box = array.box;
    box.begin[axis_] += first;
    box.end[axis_] = box.begin[axis_] + count;
    return array.piece(box);
  }

  Sweep sweep_;
  int axis_;
  Type real_;
  Index3 shape_;  ///< with the margins
  Index margins_[2] = {};
};

/// Passes one after the other, in place in one array: the output, if that can hold what lies between.
class Sweeps final : public Operation {
 public:
  Sweeps(const Job& job, Type real, std::vector<Sweep> sweeps, std::string name)
      : space_(job.space),
        order_(working_order(job)),
        shape_(order_(job.in.box.extents())),
        real_(real),
        sweeps_(std::move(sweeps)),
        name_(std::move(name)) {
    const bool in_output = job.out.type == real && job.out.box == job.in.box && !job.overlaps;
    // A single line is staged whole before any of it is written.
    const bool one_line = job.in.box.size() == job.in.box.extent(sweeps_[0].axis);
    copies_ = job.overlaps && sweeps_.size() == 1 && !one_line;
    if (copies_ || (sweeps_.size() > 1 && !in_output)) between_bytes_ = aligned(job.in.box.size() * size_of(real));
    for (const Sweep& sweep : sweeps_)
      scratch_bytes_ = std::max(scratch_bytes_, LinePass(sweep, order_, shape_, real).workspace_bytes(space_));
  }

  void run(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array between = between_bytes_ > 0 ? packed_array(workspace, real_, in.rank, in.box, order_) : out;
    for (const Sweep& sweep : sweeps_) {
      const Array& from = &sweep == &sweeps_.front() ? in : between;
      const Array& to = &sweep == &sweeps_.back() && !copies_ ? out : between;
      LinePass(sweep, order_, shape_, real_)
          .run(space_, from.in_order(order_), to.in_order(order_), workspace + between_bytes_);
    }
    if (copies_) copy_cells(space_, between.piece(out.box), out);
  }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return between_bytes_ + scratch_bytes_; }

 private:
  Space space_;
  Order order_;
  Index3 shape_;
  Type real_;
  std::vector<Sweep> sweeps_;
  std::string name_;
  bool copies_;
  std::size_t between_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
};

/// The same on subdomains, in place in two arrays: one split as the field is, and one split on another axis.
class SharedSweeps final : public Operation {
 public:
  SharedSweeps(const Job& job, Type real, std::vector<Sweep> sweeps, std::string name)
      : space_(job.space), partition_(job.partition), sweeps_(std::move(sweeps)), name_(std::move(name)) {
    const Split& split = partition_->split;
    axes_ = {split.axis, split.other_axis()};
    for (int side = 0; side < 2; ++side) {
      arrays_[side] =
          packed_array(nullptr, real, job.in.rank, split.along(axes_[side]).subdomain(partition_->part), split.order);
      bytes_[side] = side == 0 && job.out.type == real ? 0 : aligned(arrays_[side].bytes());
      for (const Sweep& sweep : sweeps_) {
        if (sweep.axis == axes_[side] || arrays_[side].box.empty()) continue;
        const LinePass pass(sweep, split.order, split.order(arrays_[side].box.extents()), real);
        scratch_bytes_ = std::max(scratch_bytes_, pass.workspace_bytes(space_));
      }
    }
  }

  void run(const Array& in, const Array& out, std::byte* workspace) const override {
    const bool in_output = out.type == arrays_[0].type;
    const Array arrays[2] = {in_output ? out : arrays_[0].with_data(workspace),
                             arrays_[1].with_data(workspace + bytes_[0])};
    const Order& order = partition_->split.order;
    Array cells = in;
    int side = 0;
    for (const Sweep& sweep : sweeps_) {
      if (sweep.axis == axes_[side]) {
        partition_->move(cells, axes_[side], arrays[1 - side], axes_[1 - side]);
        side = 1 - side;
        cells = arrays[side];
      }
      const Array from = cells.in_order(order).moved_to({});
      cells = arrays[side];
      if (cells.box.empty()) continue;
      LinePass(sweep, order, from.box.end, arrays_[0].type)
          .run(space_, from, cells.in_order(order).moved_to({}), workspace + bytes_[0] + bytes_[1]);
    }
    if (side == 1) return partition_->move(cells, axes_[1], out, axes_[0]);
    if (!in_output) copy_cells(space_, cells, out);
  }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return bytes_[0] + bytes_[1] + scratch_bytes_; }

 private:
  Space space_;
  std::shared_ptr<const Partition> partition_;
  std::vector<Sweep> sweeps_;
  std::string name_;
  std::array<int, 2> axes_{};
  Array arrays_[2];
  std::size_t bytes_[2] = {};
  std::size_t scratch_bytes_ = 0;
};

}  // namespace

OperationPtr plan_sweeps(const Job& job, Type real, const std::vector<Sweep>& sweeps, const std::string& name) {
  if (job.partition) return std::make_shared<SharedSweeps>(job, real, sweeps, name);
  return std::make_shared<Sweeps>(job, real, sweeps, name);
}

}  // namespace tessella::detail
