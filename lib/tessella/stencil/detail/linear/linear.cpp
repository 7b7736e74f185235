#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/stencil/detail/linear/row_reader.hpp"
#include "tessella/stencil/detail/linear/row_sums.hpp"

namespace tessella::detail {
namespace {

class LinearRows final : public Operation {
  static constexpr Index longest = 1024;

 public:
  LinearRows(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum)
      : space_(job.space), order_(job.order), reader_(job, reads, longest, true), sum_(sum), wide_(reads.front().wide) {
    weights_ = arena_.take((sum.terms + 2) * sizeof(double));
    rows_ = arena_.take_each(space_.workers(), reader_.scratch_bytes());
    terms_ = arena_.take_each(space_.workers(), sum.terms * sizeof(void*));
  }

  void run(const Call& call) const override {
    const Array out = call.out[0].in_order(order_);
    const Type real = real_type(wide_);
    const bool direct = out.type == real;
    const bool streams = direct && worth_streaming(out.bytes());
    std::byte* weights = weights_.in(call.workspace);
    round_weights(sum_, wide_, call.uniforms, weights);
    space_.for_tiles("tessella::stencil::linear", out.box, reader_.tile(), [&](const Box3& tile, int worker) {
      std::byte* scratch = rows_.in(call.workspace, worker);
      auto* terms = terms_.in<const void*>(call.workspace, worker);
      double buffer[longest];
      bool finite = true;
      reader_.each_part(
          call, tile, scratch, terms, [&](const Index3& first, Index count, std::span<const void*> upcoming) {
            for (const void* other : upcoming.subspan(1)) prefetch_bytes(other, count * size_of(real));
            finite &= sum_row({sum_, wide_, terms, weights, direct ? static_cast<void*>(out.address(first)) : buffer,
                               count, streams, upcoming[0]});
            if (!direct) convert_row(buffer, real, 1, out.address(first), out.type, 1, count);
          });
      if (streams) finish_streaming();
      if (!finite && call.watch.first != nullptr) note_non_finite(call.watch, 0);
    });
  }
  std::string algorithm() const override { return "linear"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Space space_;
  Order order_;
  RowReader reader_;
  WeightedSum sum_;
  bool wide_;
  Arena arena_;
  Arena::Part weights_;
  Arena::Parts rows_, terms_;
};

}  // namespace

OperationPtr plan_linear(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum) {
  if constexpr (has_device) {
    if (job.space.on_device()) return plan_linear_on_device(job, reads, sum);
  }
  return std::make_shared<LinearRows>(job, reads, sum);
}

}  // namespace tessella::detail
