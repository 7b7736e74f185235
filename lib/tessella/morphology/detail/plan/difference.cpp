#include "tessella/morphology/detail/plan/difference.hpp"

#include <optional>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/arrays/detail/subtraction.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"

namespace tessella::detail {
namespace {

template <class T>
void subtract_on_host(const Space& space, const Array& left, const Array& right, const Array& out, bool from_zero) {
  constexpr Index part = 1024;
  const T floor = from_zero || out.type == Type::boolean ? T{} : lowest<T>;
  space.for_tiles("tessella::morphology::subtract", out.box, row_tile(out.box.extents(), {}, space.workers()),
                  [&](const Box3& tile, int) {
                    T a[part];
                    T b[part];
                    each_row(tile, [&](Index3 first) {
                      for (; first[2] < tile.end[2]; first[2] += part) {
                        const Index count = std::min(part, tile.end[2] - first[2]);
                        load_row(left, first, count, a);
                        load_row(right, first, count, b);
                        for (Index i = 0; i < count; ++i) a[i] = greater<T>(a[i] - b[i], floor);
                        store_row(out, first, count, a);
                      }
                    });
                  });
}

class Difference final : public UnaryOperation {
 public:
  Difference(const Job& job, Type type, const Term& left, const Term& right)
      : job_(job), type_(type), from_zero_(!left || !right) {
    if (job.overlaps && (!left || !right)) arena_.lend(job.in.bytes());
    bool output_free = !job.overlaps && (type == job.out.type || drops_sign());
    for (int side = 0; side < 2; ++side) {
      const Term& term = side == 0 ? left : right;
      if (!term) continue;
      Job part = job;
      part.overlaps = false;
      if (!output_free)
        held_[side] = arena_.take(packed_array(nullptr, type, job.out.rank, job.out.box, memory_order(job.out)));
      part.out = target(side, job.out, nullptr);
      output_free = false;
      terms_[side] = term(part);
      arena_.lend(terms_[side]->workspace_bytes());
    }
    for (int side = 0; side < 2; ++side) {
      if (held_[side] || as_subtracting(terms_[side]) == nullptr) continue;
      const Array other = terms_[1 - side] ? target(1 - side, job.out, nullptr) : job.in.piece(job.out.box);
      if (other.type == type && same_cells(other.with_data(nullptr), target(side, job.out, nullptr).with_data(nullptr)))
        subtracting_ = side;
    }
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    if (subtracting_ >= 0) return run_fused(in, out, workspace);
    Array sides[2] = {in, in};
    const Order order = memory_order(out);
    for (int side = 0; side < 2; ++side) {
      if (terms_[side])
        run_unary(*terms_[side], in, sides[side] = target(side, out, workspace), arena_.scratch(workspace));
    }
    for (int side = 0; side < 2; ++side) {
      // The subtraction may overwrite the input cell by cell, but not in any other pattern.
      if (!terms_[side] && job_.overlaps && !same_cells(in, out)) {
        sides[side] = packed_array(arena_.scratch(workspace), in.type, in.rank, in.box, order);
        copy_cells(job_.space, in, sides[side]);
      }
      sides[side] = sides[side].in_order(order);
    }
    const Type carrier = exact_carrier(type_);
    if constexpr (has_device) {
      if (job_.space.on_device())
        return subtract_on_device(job_.space, sides[0], sides[1], out.in_order(order), carrier, from_zero_);
    }
    visit_carrier(carrier, [&]<class T>(T) {
      subtract_on_host<T>(job_.space, sides[0], sides[1], out.in_order(order), from_zero_);
    });
  }
  std::string algorithm() const override { return terms_[terms_[0] ? 0 : 1]->algorithm(); }
  std::string fused() const override { return subtracting_ >= 0 ? "the subtraction" : ""; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  bool drops_sign() const {
    const Type out = job_.out.type;
    return is_signed_integer(type_) && size_of(out) == size_of(type_) && out != Type::boolean && !is_float(out) &&
           !is_signed_integer(out);
  }

  void run_fused(const Array& in, const Array& out, std::byte* workspace) const {
    using Kind = Subtraction::Kind;
    const int side = 1 - subtracting_;
    const Array other = terms_[side] ? target(side, out, workspace) : in.piece(out.box);
    if (terms_[side]) run_unary(*terms_[side], in, other, arena_.scratch(workspace));
    const Kind of_integers =
        drops_sign() ? Kind::dropping_sign : (is_signed_integer(type_) ? Kind::with_sign : Kind::without_sign);
    const Subtraction subtraction{
        is_float(type_) ? Kind::real : of_integers, side == 0, from_zero_,
        (reinterpret_cast<Index>(other.data) - reinterpret_cast<Index>(out.data)) / size_of(type_)};
    as_subtracting(terms_[subtracting_])
        ->run_subtracting(in, target(subtracting_, out, workspace), arena_.scratch(workspace), subtraction);
  }

  Array target(int side, const Array& out, std::byte* workspace) const {
    const auto& held = held_[side];
    if (!held) return {out.data, type_, out.rank, out.box, out.stride};
    return workspace != nullptr ? held->in(workspace) : held->geometry;
  }

  Job job_;
  Type type_;
  bool from_zero_;
  OperationPtr terms_[2];
  Arena arena_;
  std::optional<Arena::Cells> held_[2];  ///< empty for the term that goes to the output
  int subtracting_ = -1;                 ///< the term whose last pass subtracts
};

}  // namespace

OperationPtr plan_difference(const Job& job, Type type, const Term& left, const Term& right) {
  return std::make_shared<Difference>(job, type, left, right);
}

}  // namespace tessella::detail
