#include "tessella/distributed/detail/in_pieces.hpp"

#include "tessella/distributed/detail/halos.hpp"

namespace tessella::detail {
namespace {

class InPieces final : public Operation {
 public:
  InPieces(const Job& job, const Distribution& in, const Split& out, const Local& local)
      : corner_(local.corner),
        halos_(in, {{job.in.type, local.width, local.rules[in.split.axis][0].rule == Rule::periodic}}, [&](int rank) {
          return Box3{out.subdomain(rank).begin + local.corner, out.subdomain(rank).end + local.corner};
        }) {
    for (const Halos::Piece& piece : halos_.pieces()) {
      FaceRules rules = local.rules;
      for (int axis = 0; axis < 3; ++axis) {
        if (piece.in.extent(axis) == job.shape[axis]) continue;
        const bool periodic = rules[axis][0].rule == Rule::periodic;
        if (periodic || piece.in.begin[axis] > 0) rules[axis][0] = {Rule::nearest};
        if (periodic || piece.in.end[axis] < job.shape[axis]) rules[axis][1] = {Rule::nearest};
      }
      const Array from = packed_array(nullptr, job.in.type, job.in.rank, {{}, piece.in.extents()}, in.split.order);
      parts_.push_back(local.plan({job.space, from, part_of(job.out, piece), from.box.end, job.tile}, rules));
      part_bytes_ = std::max(part_bytes_, parts_.back()->workspace_bytes());
    }
  }

  void run(const Array& in, const Array& out, std::byte* workspace) const override {
    halos_.run({&in, 1}, workspace, [&](std::size_t number, std::span<const Array> cells) {
      parts_[number]->run(cells[0].moved_to({}), part_of(out, halos_.pieces()[number]),
                          workspace + halos_.workspace_bytes());
    });
  }
  std::string algorithm() const override { return parts_.empty() ? "" : parts_[0]->algorithm(); }
  std::string fused() const override { return parts_.empty() ? "" : parts_[0]->fused(); }
  std::size_t workspace_bytes() const override { return halos_.workspace_bytes() + part_bytes_; }

 private:
  Array part_of(const Array& out, const Halos::Piece& piece) const {
    return out.moved_to(out.box.begin + corner_).piece(piece.out).moved_to(piece.out.begin - piece.in.begin);
  }

  Index3 corner_;
  Halos halos_;
  std::vector<OperationPtr> parts_;
  std::size_t part_bytes_ = 0;
};

}  // namespace

OperationPtr plan_in_pieces(const Job& job, const Distribution& in, const Split& out, const Local& local) {
  if (in.split.parts == 1 && local.corner == Index3{}) return local.plan(job, local.rules);
  return std::make_shared<InPieces>(job, in, out, local);
}

}  // namespace tessella::detail
