#include "tessella/arrays/detail/chain.hpp"

#include <algorithm>
#include <utility>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/arrays/detail/subtraction.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

class CopyStage final : public UnaryOperation {
 public:
  explicit CopyStage(Space space) : space_(std::move(space)) {}
  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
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
    Box3 reach = no_reach;
    for (const Stage& stage : stages_) reach = reached(reach, stage.reach);
    job.ghosts.require_reach(reach);

    if (!has_rows(job.in, order_)) stages_.insert(stages_.begin(), copy_stage(job.space, job.in.type));
    if (!has_rows(job.out, order_) || stages_.back().type != job.out.type)
      stages_.push_back(copy_stage(job.space, job.out.type));
    place(job, edges);
    if (job.overlaps && targets_.front().slot == in_output) {
      stages_.insert(stages_.begin(), copy_stage(job.space, job.in.type));
      place(job, edges);
    }
  }

  void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                       const Subtraction& subtraction) const override {
    std::byte* const scratch = arena_.scratch(workspace);
    Array from = with_unit_stride(in);
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      const auto& [slot, box] = targets_[i];
      const Array to = with_unit_stride(
          slot == in_output ? out : packed_array(slots_[slot].in(workspace), stages_[i].type, out.rank, box, order_));
      if (subtraction && i + 1 == stages_.size()) {
        as_subtracting(stages_[i].kernel)->run_subtracting(from, to, scratch, subtraction);
      } else {
        run_unary(*stages_[i].kernel, from, to, scratch);
      }
      from = to;
    }
  }
  bool can_subtract() const override { return as_subtracting(stages_.back().kernel) != nullptr; }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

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
    arena_ = {};
    std::size_t slot_bytes[2] = {};
    Box3 box = job.out.box;
    for (std::size_t i = stages_.size(), behind = 0; i-- > 0; ++behind) {
      const Stage& stage = stages_[i];
      const bool fits = box == job.out.box && stage.type == job.out.type && has_rows(job.out, order_);
      const int slot = behind % 2 == 1 ? 0 : (behind == 0 || fits ? in_output : 1);
      targets_[i] = {slot, box};
      if (slot != in_output) slot_bytes[slot] = std::max(slot_bytes[slot], aligned(box.size() * size_of(stage.type)));
      arena_.lend(stage.kernel->workspace_bytes());
      box = cells_needed(box, stage.reach, edges);
    }
    for (const int slot : {0, 1}) slots_[slot] = arena_.take(slot_bytes[slot]);
  }

  Order order_;
  std::vector<Stage> stages_;
  std::vector<Target> targets_;
  std::string name_;
  Arena arena_;
  Arena::Part slots_[2];
};

}  // namespace

Stage copy_stage(const Space& space, Type type) { return {std::make_shared<CopyStage>(space), type, no_reach}; }

OperationPtr plan_chain(const Job& job, const Edges& edges, std::vector<Stage> stages, const std::string& name) {
  return std::make_shared<Chain>(job, edges, std::move(stages), name);
}

}  // namespace tessella::detail
