#include "tessella/morphology/detail/plan/direct.hpp"

#include "tessella/core/detail/exec/cells.hpp"

namespace tessella::detail {
namespace {

template <class T>
struct DirectKernel {
  Direct<T> direct;
  Array out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    store_sum(out, out.offset(cell), direct(cell));
  }
};

template <class T>
class DirectPass final : public UnaryOperation {
 public:
  explicit DirectPass(const Pass& pass) : pass_(pass), table_(pass, tables_) { tables_.send(pass.space); }

  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    const Array target = out.in_order(pass_.order);
    for_cells("tessella::morphology::direct", pass_.space, target.box, pass_.order(pass_.tile),
              DirectKernel<T>{table_.reading(in.in_order(pass_.order), tables_), target});
  }
  std::string algorithm() const override { return "direct"; }

 private:
  Pass pass_;
  Tables tables_;
  DirectTable<T> table_;
};

}  // namespace

OperationPtr plan_direct(const Pass& pass) {
  return visit_carrier(pass.sums, [&]<class T>(T) -> OperationPtr { return std::make_shared<DirectPass<T>>(pass); });
}

}  // namespace tessella::detail
