#include "tessella/distributed/detail/executor.hpp"

#include <algorithm>
#include <utility>

namespace tessella::detail {
namespace {

/// Whether a gathered piece can write to the block as it lies. Generated kernels count on one set of strides.
bool lies_like(const Piece& piece, const Array& block) {
  const Array own = piece.geometry(block.type, block.rank);
  for (int axis = 0; axis < 3; ++axis) {
    if (piece.shape[axis] > 1 && own.stride[axis] != block.stride[axis]) return false;
  }
  return true;
}

class InPieces final : public Operation {
 public:
  InPieces(const Distribution& in, const Decomposition& out, const LocalOperation& local)
      : space_(in.space()),
        order_(out.order()),
        corner_(local.corner),
        gather_(
            in, local.rank, local.inputs, [&](int rank) { return shifted(out.block(rank), corner_); }, arena_,
            local.regular) {
    const Array block = packed_array(nullptr, Type::uint8, local.rank, out.block(in.comm().rank()), order_);
    std::vector<Array> layouts;
    for (const Piece& piece : gather_.pieces()) {
      std::vector<Arena::Cells>& staged = staged_.emplace_back();
      const bool is_direct = !piece.gathered || lies_like(piece, block);
      for (const Type type : is_direct ? std::vector<Type>() : local.outputs)
        staged.push_back(arena_.take(piece.geometry(type, local.rank)));
      layouts.push_back(is_direct ? part_of(block, piece) : piece.geometry(block.type, local.rank).piece(piece.box()));
    }
    kernels_ = local.plan(gather_.pieces(), layouts);
    for (const OperationPtr& kernel : kernels_) arena_.lend(kernel ? kernel->workspace_bytes() : 0);
  }

  bool is_complete() const { return std::ranges::count(kernels_, nullptr) == 0; }

  void run(const Call& call) const override {
    scatter_.clear();
    gather_.run(call.in, call.workspace, [&](std::size_t number, std::span<const Array> in) {
      aim_outputs(call, number);
      Call inner = call;
      inner.in = in;
      inner.out = outputs_;
      inner.workspace = arena_.scratch(call.workspace);
      kernels_[number]->run(inner);
    });
    if (!scatter_.empty()) copy_boxes(space_, scatter_, order_);
  }
  std::string algorithm() const override { return kernels_.empty() ? "" : kernels_[0]->algorithm(); }
  std::string fused() const override { return kernels_.empty() ? "" : kernels_[0]->fused(); }
  bool reduces() const override { return std::ranges::all_of(kernels_, &Operation::reduces); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  /// The cells of an output's block that the piece computes, with their indices in the piece.
  Array part_of(const Array& block, const Piece& piece) const {
    return block.piece(shifted(piece.out, Index3{} - corner_)).moved_to(piece.box().begin);
  }

  void aim_outputs(const Call& call, std::size_t number) const {
    const Piece& piece = gather_.pieces()[number];
    outputs_.clear();
    for (std::size_t i = 0; i < call.out.size(); ++i) {
      const Array part = part_of(call.out[i], piece);
      outputs_.push_back(staged_[number].empty() ? part : staged_[number][i].in(call.workspace).piece(part.box));
      if (!staged_[number].empty()) scatter_.push_back({outputs_.back(), part});
    }
  }

  Space space_;
  Order order_;
  Index3 corner_;
  Arena arena_;
  Gather gather_;
  std::vector<std::vector<Arena::Cells>> staged_;  ///< the outputs of each piece that cannot write to the block
  std::vector<OperationPtr> kernels_;
  mutable std::vector<Array> outputs_;  ///< these keep their memory from run to run
  mutable std::vector<BoxCopy> scatter_;
};

class Rearrangement final : public UnaryOperation {
 public:
  Rearrangement(const Job& job, const Distribution& out, const Order& order, const Index3& corner)
      : order_(order), corner_(corner), is_portable_(job.space.is_portable()) {
    const Distribution& in = *job.distribution;
    if (in.comm().alone()) {
      copy_ = plan_copy({job.space, turned(job.in).piece(job.out.box), job.out, job.shape, job.tile});
    } else {
      exchange_ =
          out.from_boxes(job.in.type, [&](int rank) { return shifted(order(in.block(rank)), Index3{} - corner); });
    }
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    exchange_ ? exchange_->run(turned(in), out) : run_unary(*copy_, turned(in).piece(out.box), out, workspace);
  }
  std::string algorithm() const override {
    return copy_ ? copy_->algorithm() : (is_portable_ ? "portable exchange" : "exchange");
  }

 private:
  /// With the output's indices.
  Array turned(const Array& in) const { return in.in_order(order_).moved_to(order_(in.box.begin) - corner_); }

  Order order_;
  Index3 corner_;
  bool is_portable_;
  OperationPtr copy_;
  std::optional<Exchange> exchange_;
};

class AlongLines final : public UnaryOperation {
 public:
  using Reduce = std::function<void(const Array&, const Array&)>;

  AlongLines(const Job& job, const Decomposition& out, const Order& order, std::string name, Reduce reduce)
      : order_(order), name_(std::move(name)), reduce_(std::move(reduce)) {
    const Distribution& in = *job.distribution;
    const auto lines_of = [&](int rank) {
      Box3 lines = out.block(rank);
      if (!lines.empty()) lines.end[0] = order(in.shape())[0];
      return order.inverse()(lines);
    };
    bool moves = false;
    for (int rank = 0; rank < in.comm().size(); ++rank) moves |= !same_box(in.block(rank), lines_of(rank));
    if (!moves) return;
    exchange_ = in.to_boxes(job.in.type, lines_of);
    lines_ = arena_.take(packed_array(nullptr, job.in.type, job.in.rank, lines_of(in.comm().rank()), in.order()));
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array lines = exchange_ ? lines_.in(workspace) : in;
    if (exchange_) exchange_->run(in, lines);
    if (!out.box.empty()) reduce_(lines.in_order(order_).moved_to({}), out.moved_to({}));
  }
  std::string algorithm() const override { return name_; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Order order_;
  std::string name_;
  Reduce reduce_;
  std::optional<Exchange> exchange_;
  Arena arena_;
  Arena::Cells lines_;
};

}  // namespace

OperationPtr plan_local(const Distribution& in, const Decomposition& out, const LocalOperation& local) {
  const auto pieces = std::make_shared<InPieces>(in, out, local);
  return pieces->is_complete() ? pieces : nullptr;
}

OperationPtr plan_local(const Job& job, const Decomposition& out, const Halo& halo, const Index3& corner,
                        const std::function<OperationPtr(const Job&)>& plan) {
  const auto plan_each = [&](std::span<const Piece> pieces, std::span<const Array> outputs) {
    std::vector<OperationPtr> kernels;
    for (const Piece& piece : pieces) {
      Array target = outputs[kernels.size()];
      target.type = job.out.type;
      kernels.push_back(plan({job.space, piece.geometry(job.in.type, job.in.rank), target, piece.shape,
                              piece.gathered ? Index3{} : job.tile}));
    }
    return kernels;
  };
  return plan_local(*job.distribution, out, {job.in.rank, {{job.in.type, halo}}, {job.out.type}, plan_each, corner});
}

OperationPtr plan_rearrangement(const Job& job, const Distribution& out, const Order& order, const Index3& corner) {
  return std::make_shared<Rearrangement>(job, out, order, corner);
}

OperationPtr plan_along_lines(const Job& job, const Decomposition& out, const Order& order, const std::string& name,
                              const std::function<void(const Array&, const Array&)>& reduce) {
  return std::make_shared<AlongLines>(job, out, order, name, reduce);
}

}  // namespace tessella::detail
