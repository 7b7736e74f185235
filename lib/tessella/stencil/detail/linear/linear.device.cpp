#include "tessella/stencil/detail/linear/pack_reader.hpp"

namespace tessella::detail {
namespace {

template <class T, int Cells>
struct LinearKernel {
  PackReader<Cells> reader;
  WeightedSum sum;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index3 first = reader.first_cell(thread);
    T sums[Cells];
    sum_pack(sum, reader.uniforms, sums, [&](int number, T(&values)[Cells]) { reader.load(number, first, values); });
    reader.store(0, first, sums);
  }
};

class LinearPacks final : public Operation {
 public:
  LinearPacks(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum)
      : plan_(job, reads, tables_), sum_(sum), wide_(reads.front().wide) {
    tables_.send(job.space);
  }

  void run(const Call& call) const override {
    if (plan_.fills_device()) return wide_ ? launch<double, 4>(call) : launch<float, 8>(call);
    wide_ ? launch<double, 1>(call) : launch<float, 1>(call);
  }
  std::string algorithm() const override { return "linear"; }

 private:
  template <class T, int Cells>
  void launch(const Call& call) const {
    plan_.launch<Cells>("tessella::stencil::linear", call, tables_, [&](const PackReader<Cells>& reader) {
      return LinearKernel<T, Cells>{reader, sum_};
    });
  }

  Tables tables_;
  PackPlan plan_;
  WeightedSum sum_;
  bool wide_;
};

}  // namespace

OperationPtr plan_linear_on_device(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum) {
  return std::make_shared<LinearPacks>(job, reads, sum);
}

}  // namespace tessella::detail
