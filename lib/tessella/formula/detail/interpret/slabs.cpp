#include <utility>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/tiles.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"

namespace tessella::detail {
namespace {

class Slabs final : public Operation {
 public:
  Slabs(const GridJob& job, OperationPtr kernel, std::optional<Type> passed_on)
      : job_(job), kernel_(std::move(kernel)), slab_(job.shape) {
    // Slabs stay in the host's caches; on a device they are large, because each ends in a wait.
    const Index cells = job.space.on_device() ? Index{1} << 25 : (Index{1} << 17) * job.space.workers();
    const int axis = outermost_axis(job.shape, job.order);
    slab_[axis] = lesser(job.box.extent(axis), round_up(ceil_div(cells, volume(slab_) / slab_[axis]), 4));
    const Box3 largest = Tiles<3>(job.box, slab_)[0];
    for (const Type type : job.outputs) outputs_.push_back(arena_.take(volume(slab_) * size_of(type)));
    std::vector<Type> types = job.outputs;
    if (passed_on) types.push_back(*passed_on);
    if (largest.extents() != slab_) {
      for (const Type type : types) packed_.push_back(arena_.take(largest.size() * size_of(type)));
    }
    arena_.lend(kernel_->workspace_bytes());
  }

  void run(const Call& call) const override {
    for (const Box3 slab : Tiles<3>(job_.box, slab_)) {
      cells_.clear();
      for (const Type type : job_.outputs)
        cells_.push_back(
            packed_array(outputs_[cells_.size()].in(call.workspace), type, 3, planes_of(slab), job_.order).piece(slab));
      kernel_->run({call.in.first(job_.inputs.size()), cells_, arena_.scratch(call.workspace), call.uniforms});
      if (call.in.size() > job_.inputs.size()) cells_.push_back(call.in.back().piece(slab));
      for (std::size_t i = 0; i < packed_.size(); ++i) {
        const Array packed = packed_array(packed_[i].in(call.workspace), cells_[i].type, 3, slab, job_.order);
        copy_cells(job_.space, std::exchange(cells_[i], packed), packed);
      }
      (*call.sink)(cells_);
    }
  }
  std::string algorithm() const override { return kernel_->algorithm(); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  /// The whole planes that a slab lies in. Kernels store with the strides of those.
  Box3 planes_of(const Box3& slab) const {
    const int axis = outermost_axis(job_.shape, job_.order);
    Box3 planes{{}, job_.shape};
    planes.begin[axis] = slab.begin[axis];
    planes.end[axis] = slab.end[axis];
    return planes;
  }

  GridJob job_;
  OperationPtr kernel_;
  Index3 slab_;
  Arena arena_;
  std::vector<Arena::Part> outputs_;
  std::vector<Arena::Part> packed_;  ///< empty if a slab has no gaps as it is
  mutable std::vector<Array> cells_;
};

}  // namespace

OperationPtr plan_in_slabs(const GridJob& job, OperationPtr kernel, std::optional<Type> passed_on) {
  return std::make_shared<Slabs>(job, std::move(kernel), passed_on);
}

}  // namespace tessella::detail
