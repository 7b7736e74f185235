#include "tessella/morphology/detail/distance/sweeps.hpp"

#include <map>
#include <optional>
#include <utility>

#include "tessella/arrays/detail/chain.hpp"
#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/distributed/detail/distribution.hpp"

namespace tessella::detail {
namespace {

/// A sweep on arrays in memory order. Lines whose faces add cells are first copied into longer ones.
class LinePass {
 public:
  LinePass(const Space& space, const Sweep& sweep, const Order& order, const Index3& shape, Type real)
      : space_(space), sweep_(sweep), axis_(order.inverse().logical[sweep.axis]), real_(real), shape_(shape) {
    for (int side = 0; side < 2; ++side) {
      const Rule rule = sweep.faces[side].rule;
      margins_[side] = rule == Rule::periodic ? shape[axis_] / 2 : (rule == Rule::constant ? 1 : 0);
      shape_[axis_] += margins_[side];
    }
    if (shape_ != shape) padded_ = arena_.take(packed_array(nullptr, real_, 3, {{}, shape_}));
    arena_.lend(envelope_workspace(space, shape_, axis_, real_));
  }

  std::size_t workspace_bytes() const { return arena_.bytes(); }

  void run(const Array& from, const Array& to, std::byte* workspace) const {
    if (!padded_) return run_envelope(space_, {from, to, axis_, real_, sweep_.rule, shape_}, workspace);
    const Array padded = padded_->in(workspace);
    const Index length = from.box.extent(axis_);
    copy_cells(space_, from, planes(padded, margins_[0], length));
    for (int side = 0; side < 2; ++side) {
      if (margins_[side] == 0) continue;
      const Array margin = planes(padded, side == 0 ? 0 : margins_[0] + length, margins_[side]);
      if (sweep_.faces[side].rule == Rule::constant) {
        fill_cells(space_, margin, sweep_.faces[side].value);
      } else {
        copy_cells(space_, planes(from, side == 0 ? length - margins_[0] : 0, margins_[side]), margin);
      }
    }
    const Array out = to.moved_to(to.box.begin - from.box.begin + planes(padded, margins_[0], length).box.begin);
    run_envelope(space_, {padded, out, axis_, real_, sweep_.rule, shape_}, arena_.scratch(workspace));
  }

 private:
  Array planes(const Array& array, Index first, Index count) const {
    Box3 box = array.box;
    box.begin[axis_] += first;
    box.end[axis_] = box.begin[axis_] + count;
    return array.piece(box);
  }

  const Space& space_;
  Sweep sweep_;
  int axis_;
  Type real_;
  Index3 shape_;  ///< with the margins
  Index margins_[2] = {};
  Arena arena_;
  std::optional<Arena::Cells> padded_;
};

/// Passes one after the other, in place in one array: the output, if that can hold what lies between.
class Sweeps final : public UnaryOperation {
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
    if (copies_ || (sweeps_.size() > 1 && !in_output)) between_ = arena_.take(job.in.box.size() * size_of(real));
    for (const Sweep& sweep : sweeps_) arena_.lend(LinePass(space_, sweep, order_, shape_, real).workspace_bytes());
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array between = between_ ? packed_array(between_->in(workspace), real_, in.rank, in.box, order_) : out;
    for (const Sweep& sweep : sweeps_) {
      const Array& from = &sweep == &sweeps_.front() ? in : between;
      const Array& to = &sweep == &sweeps_.back() && !copies_ ? out : between;
      LinePass(space_, sweep, order_, shape_, real_)
          .run(from.in_order(order_), to.in_order(order_), arena_.scratch(workspace));
    }
    if (copies_) copy_cells(space_, between.piece(out.box), out);
  }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Space space_;
  Order order_;
  Index3 shape_;
  Type real_;
  std::vector<Sweep> sweeps_;
  std::string name_;
  bool copies_;
  Arena arena_;
  std::optional<Arena::Part> between_;
};

/// Blocks that hold whole lines on `axis`. Slabs that suit the `next` sweep too spare an exchange.
Decomposition with_lines(const Distribution& home, int axis, int next) {
  if (!home.cuts(axis)) return home;
  const int ranks = home.comm().size();
  for (const int cut : home.order().logical) {
    if (cut != axis && cut != next && home.shape()[cut] >= ranks)
      return Decomposition::slabs(home.shape(), home.order(), ranks, cut);
  }
  return Decomposition::fastest(home.shape(), home.order(), ranks, axis);
}

/// The same on blocks, which are cut anew before a sweep along an axis that they do not span.
class SweepsOnBlocks final : public UnaryOperation {
 public:
  SweepsOnBlocks(const Job& job, Type real, const std::vector<Sweep>& sweeps, std::string name)
      : space_(job.space), order_(job.distribution->order()), real_(real), name_(std::move(name)) {
    const Distribution& home = *job.distribution;
    Distribution now = home;
    std::size_t slot_bytes[2] = {};
    for (const Sweep& sweep : sweeps) {
      Leg leg = legs_.empty() ? Leg{sweep, {}, job.out.type == real ? in_output : 0} : legs_.back();
      leg.sweep = sweep;
      leg.exchange = nullptr;
      if (now.cuts(sweep.axis)) {
        const Distribution next(home.channel(),
                                with_lines(home, sweep.axis, &sweep == &sweeps.back() ? -1 : (&sweep)[1].axis));
        leg.exchange = exchange(now, next, legs_.empty() ? job.in.type : real);
        leg.slot =
            !home.cuts(sweep.axis) && job.out.type == real ? in_output : (leg.slot == 0 && !legs_.empty() ? 1 : 0);
        now = next;
      }
      leg.cells = now.geometry(real, job.in.rank);
      if (leg.slot != in_output) slot_bytes[leg.slot] = greater(slot_bytes[leg.slot], leg.cells.bytes());
      if (!leg.cells.box.empty()) arena_.lend(pass_of(leg).workspace_bytes());
      legs_.push_back(leg);
    }
    if (legs_.back().slot != in_output) return_ = exchange(now, home, real);
    for (const int slot : {0, 1}) slots_[slot] = arena_.take(slot_bytes[slot]);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    Array cells = in;
    for (const Leg& leg : legs_) {
      const Array target = leg.slot == in_output ? out : leg.cells.with_data(slots_[leg.slot].in(workspace));
      if (leg.exchange) leg.exchange->run(std::exchange(cells, target), target);
      if (!target.box.empty())
        pass_of(leg).run(cells.in_order(order_).moved_to({}), target.in_order(order_).moved_to({}),
                         arena_.scratch(workspace));
      cells = target;
    }
    if (return_) return_->run(cells, out);
  }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  static constexpr int in_output = -1;
  struct Leg {
    Sweep sweep;
    Array cells;
    int slot;
    std::shared_ptr<const Exchange> exchange{};  ///< that comes before it
  };

  LinePass pass_of(const Leg& leg) const { return {space_, leg.sweep, order_, order_(leg.cells.box.extents()), real_}; }

  /// Iterations make the same few moves again and again.
  std::shared_ptr<const Exchange> exchange(const Distribution& from, const Distribution& to, Type type) {
    auto& known = exchanges_[text(shape_text(from.counts(), 3), shape_text(to.counts(), 3), type_name(type))];
    if (known) known->count_planned_run();
    if (!known) known = std::make_shared<const Exchange>(from.to_boxes(type, to.blocks()));
    return known;
  }

  Space space_;
  Order order_;
  Type real_;
  std::string name_;
  std::vector<Leg> legs_;
  std::shared_ptr<const Exchange> return_;
  std::map<std::string, std::shared_ptr<const Exchange>> exchanges_;
  Arena arena_;
  Arena::Part slots_[2];
};

}  // namespace

OperationPtr plan_sweeps(const Job& job, Type real, const std::vector<Sweep>& sweeps, const std::string& name) {
  const std::string algorithm = job.space.is_portable() ? "portable" : name;
  if (is_on_blocks(job)) return std::make_shared<SweepsOnBlocks>(job, real, sweeps, algorithm);
  return std::make_shared<Sweeps>(job, real, sweeps, algorithm);
}

}  // namespace tessella::detail
