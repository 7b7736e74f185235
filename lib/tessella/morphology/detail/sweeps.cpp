#include "tessella/morphology/detail/sweeps.hpp"

#include "tessella/arrays/detail/chain.hpp"
#include "tessella/arrays/detail/copy.hpp"
#include "tessella/core/detail/partition.hpp"

namespace tessella::detail {
namespace {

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
      scratch_bytes_ = std::max(scratch_bytes_, envelope_workspace(space_, shape_, memory_axis(sweep), real));
  }

  void run(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array between = between_bytes_ > 0 ? packed_array(workspace, real_, in.rank, in.box, order_) : out;
    for (const Sweep& sweep : sweeps_) {
      const Array& from = &sweep == &sweeps_.front() ? in : between;
      const Array& to = &sweep == &sweeps_.back() && !copies_ ? out : between;
      run_envelope(space_, {from.in_order(order_), to.in_order(order_), memory_axis(sweep), real_, sweep.rule, shape_},
                   workspace + between_bytes_);
    }
    if (copies_) copy_cells(space_, between.piece(out.box), out);
  }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return between_bytes_ + scratch_bytes_; }

 private:
  int memory_axis(const Sweep& sweep) const { return order_.inverse().logical[sweep.axis]; }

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

/// The same on shares, in place in two arrays: one split as the field is, and one split on another axis.
class SharedSweeps final : public Operation {
 public:
  SharedSweeps(const Job& job, Type real, std::vector<Sweep> sweeps, std::string name)
      : space_(job.space), partition_(job.partition), sweeps_(std::move(sweeps)), name_(std::move(name)) {
    const Split& split = partition_->split;
    axes_ = {split.axis, split.other_axis()};
    for (int side = 0; side < 2; ++side) {
      arrays_[side] =
          packed_array(nullptr, real, job.in.rank, split.along(axes_[side]).share(partition_->part), split.order);
      bytes_[side] = side == 0 && job.out.type == real ? 0 : aligned(arrays_[side].bytes());
      for (const Sweep& sweep : sweeps_) {
        if (sweep.axis == axes_[side] || arrays_[side].box.empty()) continue;
        scratch_bytes_ = std::max(scratch_bytes_, envelope_workspace(space_, split.order(arrays_[side].box.extents()),
                                                                     split.order.inverse().logical[sweep.axis], real));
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
      run_envelope(space_,
                   {from, cells.in_order(order).moved_to({}), order.inverse().logical[sweep.axis], arrays_[0].type,
                    sweep.rule, from.box.end},
                   workspace + bytes_[0] + bytes_[1]);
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
