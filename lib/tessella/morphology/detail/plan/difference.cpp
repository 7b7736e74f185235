#include "tessella/morphology/detail/plan/difference.hpp"

#include "tessella/arrays/detail/copy.hpp"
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

class Difference final : public Operation {
 public:
  Difference(const Job& job, Type type, const Term& left, const Term& right)
      : job_(job), type_(type), from_zero_(!left || !right) {
    if (job.overlaps && (!left || !right)) term_bytes_ = job.in.bytes();
    bool output_free = !job.overlaps && (type == job.out.type || drops_sign());
    for (int side = 0; side < 2; ++side) {
      const Term& term = side == 0 ? left : right;
      if (!term) continue;
      Job part = job;
      part.overlaps = false;
      places_[side] = output_free ? in_output : held_bytes_;
      part.out = target(side, job.out, nullptr);
      if (!output_free) held_bytes_ += aligned(part.out.bytes());
      output_free = false;
      terms_[side] = term(part);
      term_bytes_ = std::max(term_bytes_, terms_[side]->workspace_bytes());
    }
    for (int side = 0; side < 2; ++side) {
      if (places_[side] != in_output || as_subtracting(terms_[side]) == nullptr) continue;
      const Array other = terms_[1 - side] ? target(1 - side, job.out, nullptr) : job.in.piece(job.out.box);
      if (other.type == type && same_cells(other.with_data(nullptr), target(side, job.out, nullptr).with_data(nullptr)))
        subtracting_ = side;
    }
  }

  void run(const Array& in, const Array& out, std::byte* workspace) const override {
    if (subtracting_ >= 0) return run_fused(in, out, workspace);
    Array sides[2] = {in, in};
    const Order order = memory_order(out);
    for (int side = 0; side < 2; ++side) {
      if (terms_[side]) terms_[side]->run(in, sides[side] = target(side, out, workspace), workspace + held_bytes_);
    }
    for (int side = 0; side < 2; ++side) {
      // The subtraction may overwrite the input cell by cell, but not in any other pattern.
      if (!terms_[side] && job_.overlaps && !same_cells(in, out)) {
        sides[side] = packed_array(workspace + held_bytes_, in.type, in.rank, in.box, order);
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
  std::size_t workspace_bytes() const override { return held_bytes_ + term_bytes_; }

 private:
  static constexpr std::size_t in_output = ~std::size_t{0};

  bool drops_sign() const {
    const Type out = job_.out.type;
    return is_signed_integer(type_) && size_of(out) == size_of(type_) && out != Type::boolean && !is_float(out) &&
           !is_signed_integer(out);
  }

  void run_fused(const Array& in, const Array& out, std::byte* workspace) const {
    using Kind = Subtraction::Kind;
    const int side = 1 - subtracting_;
    const Array other = terms_[side] ? target(side, out, workspace) : in.piece(out.box);
    if (terms_[side]) terms_[side]->run(in, other, workspace + held_bytes_);
    const Kind of_integers =
        drops_sign() ? Kind::dropping_sign : (is_signed_integer(type_) ? Kind::with_sign : Kind::without_sign);
    const Subtraction subtraction{
        is_float(type_) ? Kind::real : of_integers, side == 0, from_zero_,
        (reinterpret_cast<Index>(other.data) - reinterpret_cast<Index>(out.data)) / size_of(type_)};
    as_subtracting(terms_[subtracting_])
        ->run_subtracting(in, target(subtracting_, out, workspace), workspace + held_bytes_, subtraction);
  }

  Array target(int side, const Array& out, std::byte* workspace) const {
    if (places_[side] == in_output) return {out.data, type_, out.rank, out.box, out.stride};
    return packed_array(workspace != nullptr ? workspace + places_[side] : nullptr, type_, out.rank, out.box,
                        memory_order(out));
  }

  Job job_;
  Type type_;
  bool from_zero_;
  OperationPtr terms_[2];
  std::size_t places_[2] = {};
  int subtracting_ = -1;  ///< the term whose last pass subtracts
  std::size_t held_bytes_ = 0;
  std::size_t term_bytes_ = 0;
};

}  // namespace

OperationPtr plan_difference(const Job& job, Type type, const Term& left, const Term& right) {
  return std::make_shared<Difference>(job, type, left, right);
}

}  // namespace tessella::detail
