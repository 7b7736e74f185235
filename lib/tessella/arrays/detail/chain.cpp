#include "tessella/arrays/detail/chain.hpp"

#include <algorithm>
#include <utility>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/arrays/detail/subtraction.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

class CopyStage final : public Operation {
 public:
  explicit CopyStage(Space space) : space_(std::move(space)) {}
  void run(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    copy_cells(space_, in.piece(out.box), out);
  }
  std::string algorithm() const override { return "copy"; }

 private:
  Space space_;
};

class Chain final : public SubtractingOperation {
 public:
  Chain(const Job& job, const Edges& edges, std::vector<Stage> stages, const std::string& own_name)
      : order_(working_order(job)), stages_(std::move(stages)) {
    std::vector<std::string> names;
    for (const Stage& stage : stages_) {
      const std::string name = stage.kernel->algorithm();
      if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
    name_ = own_name.empty() ? joined(names, " + ") : own_name;

    const auto copy = std::make_shared<CopyStage>(job.space);
    if (!has_rows(job.in, order_)) stages_.insert(stages_.begin(), {copy, job.in.type, no_reach});
    if (!has_rows(job.out, order_) || stages_.back().type != job.out.type)
      stages_.push_back({copy, job.out.type, no_reach});
    place(job, edges);
    if (job.overlaps && targets_.front().slot == in_output) {
      stages_.insert(stages_.begin(), {copy, job.in.type, no_reach});
      place(job, edges);
    }
  }

  void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                       const Subtraction& subtraction) const override {
    std::byte* const slots[2] = {workspace, workspace + slot_bytes_[0]};
    Array from = with_unit_stride(in);
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      const auto& [slot, box] = targets_[i];
      const Array to =
          with_unit_stride(slot == in_output ? out : packed_array(slots[slot], stages_[i].type, out.rank, box, order_));
      if (subtraction && i + 1 == stages_.size()) {
        as_subtracting(stages_[i].kernel)->run_subtracting(from, to, slots[1] + slot_bytes_[1], subtraction);
      } else {
        stages_[i].kernel->run(from, to, slots[1] + slot_bytes_[1]);
      }
      from = to;
    }
  }
  bool can_subtract() const override { return as_subtracting(stages_.back().kernel) != nullptr; }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return slot_bytes_[0] + slot_bytes_[1] + scratch_bytes_; }

 private:
  static constexpr int in_output = -1;
  struct Target {
    int slot;
    Box3 box;
  };

  /// A row of one cell may have any stride, but kernels count from the cells beside it as if that were 1.
  Array with_unit_stride(Array array) const {
    if (const int axis = order_.logical[2]; array.box.extent(axis) == 1) array.stride[axis] = 1;
    return array;
  }

  void place(const Job& job, const Edges& edges) {
    targets_.resize(stages_.size());
    slot_bytes_[0] = slot_bytes_[1] = 0;
    Box3 box = job.out.box;
    for (std::size_t i = stages_.size(), behind = 0; i-- > 0; ++behind) {
      const Stage& stage = stages_[i];
      const bool fits = box == job.out.box && stage.type == job.out.type && has_rows(job.out, order_);
      const int slot = behind % 2 == 1 ? 0 : (behind == 0 || fits ? in_output : 1);
      targets_[i] = {slot, box};
      if (slot != in_output) slot_bytes_[slot] = std::max(slot_bytes_[slot], aligned(box.size() * size_of(stage.type)));
      scratch_bytes_ = std::max(scratch_bytes_, stage.kernel->workspace_bytes());
      box = cells_needed(box, stage.reach, edges);
    }
  }

  Order order_;
  std::vector<Stage> stages_;
  std::vector<Target> targets_;
  std::string name_;
  std::size_t slot_bytes_[2] = {};
  std::size_t scratch_bytes_ = 0;
};

}  // namespace

OperationPtr plan_chain(const Job& job, const Edges& edges, std::vector<Stage> stages, const std::string& name) {
  return std::make_shared<Chain>(job, edges, std::move(stages), name);
}

}  // namespace tessella::detail
