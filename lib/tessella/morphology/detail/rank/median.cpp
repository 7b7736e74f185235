#include "tessella/morphology/detail/flat/flat.hpp"
#include "tessella/morphology/detail/flat/plane_ring.hpp"

namespace tessella::detail {
namespace {

template <class Key>
class Median final : public UnaryOperation {
 public:
  Median(const Pass& pass, Type keys)
      : ring_(pass, {key_pass<Key>(pass, keys, false), keys}, members_of(pass.window.in_order(pass.order)), 1) {}

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const KeyStream<Key>& stream = ring_.stream();
    ring_.run("tessella::morphology::median", in, out, workspace,
              [&](Key* results, KeyRows<Key> members, Index count, Lookahead& /*ahead*/) {
                stream.loops.median(stream.pass.code, results, members, count);
              });
  }
  std::string algorithm() const override { return "selection by bits"; }
  std::size_t workspace_bytes() const override { return ring_.workspace_bytes(); }

 private:
  PlaneRing<Key> ring_;
};

/// A type whose keys can also count the members.
Type counting_type(Type type, Index members) {
  if (size_of(type) >= 4 || members < Index{1} << 8 * size_of(type)) return type;
  return size_of(type) == 1 && members <= highest<std::uint16_t> ? Type::int16 : Type::int32;
}

OperationPtr plan_tuned(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device())
      return pass.window.count() <= network_cells ? plan_median_network_on_device(pass) : nullptr;
  }
  const Type keys = counting_type(pass.in_type, pass.window.count());
  return visit_size(size_of(keys),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<Median<Key>>(pass, keys); });
}

}  // namespace

OperationPtr plan_median(const Pass& pass) {
  if (OperationPtr folded = plan_folded_median(pass)) return folded;
  OperationPtr tuned = pass.space.is_portable() ? nullptr : plan_tuned(pass);
  // Beside an ignored face, each window has its own number of cells.
  return tuned && !has_rule(pass.rules, Rule::ignore) ? tuned : plan_direct_median(pass, tuned);
}

}  // namespace tessella::detail
