#include "tessella/morphology/detail/rank/median_network.hpp"

#include "tessella/core/detail/simd/vector_targets.hpp"
#include "tessella/morphology/detail/flat/chord_program.hpp"
#include "tessella/morphology/detail/flat/plane_ring.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/morphology/detail/rank/median_network.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Keys>
HWY_INLINE void exchange(Keys& low, Keys& high) {
  const Keys least = hn::Min(low, high);
  high = hn::Max(low, high);
  low = least;
}

template <class Keys, int Size, int... Step>
HWY_INLINE Keys middle(Keys (&keys)[Size], std::integer_sequence<int, Step...> /*steps*/) {
  using Network = SortingNetwork<Size>;
  (exchange(keys[Network::template low<Step>], keys[Network::template high<Step>]), ...);
  return keys[Size / 2];
}

template <class Key, int Size>
void medians(KeyCode<Key> code, KeyRows<Key> given, Key* to, Index count, Lookahead& ahead) {
  const hn::ScalableTag<Key> d;
  const auto members = static_cast<int>(given.rows.size());
  const Key* rows[Size]{};  // no store can alias a local copy
  std::copy(given.rows.begin(), given.rows.end(), rows);
  for (Index x = 0; x < count; x += static_cast<Index>(hn::Lanes(d))) {
    hn::Vec<decltype(d)> keys[Size];
    auto peak = hn::Zero(d);
    ahead.fetch(1);
    TESSELLA_UNROLL
    for (int i = 0; i < Size; ++i) {
      if (HWY_LIKELY(i < members)) {
        keys[i] = hn::LoadU(d, rows[i] + given.offset + x);
        if constexpr (sizeof(Key) >= 4) peak = hn::Max(peak, keys[i]);
      } else {
        keys[i] = hn::Set(d, (i - members) % 2 == 0 ? highest<Key> : Key{});
      }
    }
    auto result = middle(keys, typename SortingNetwork<Size>::Steps());
    if constexpr (sizeof(Key) >= 4) result = hn::IfThenElse(hn::Lt(hn::Set(d, code.last_number()), peak), peak, result);
    hn::StoreU(result, d, to + x);
  }
}

// Highway dispatches plain functions only, so this hands out the templates' addresses.
void find_medians(int bytes, Index members, void* function) {
  visit_size(bytes, [=]<class Key>(Key) {
    visit_network(members,
                  [=](auto size) { *static_cast<decltype(&medians<Key, 9>)*>(function) = &medians<Key, size.value>; });
  });
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(find_medians);

namespace {

template <class Key>
class MedianNetwork final : public UnaryOperation {
 public:
  explicit MedianNetwork(const Pass& pass)
      : ring_(pass, {key_pass<Key>(pass, pass.in_type, false), pass.in_type},
              members_of(pass.window.in_order(pass.order)), 1) {
    HWY_DYNAMIC_DISPATCH(find_medians)(sizeof(Key), pass.window.count(), &medians_);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    ring_.run("tessella::morphology::median", in, out, workspace,
              [&](Key* results, KeyRows<Key> members, Index count, Lookahead& ahead) {
                medians_(ring_.stream().pass.code, members, results, count, ahead);
              });
  }
  std::string algorithm() const override { return median_network_name; }
  std::size_t workspace_bytes() const override { return ring_.workspace_bytes(); }

 private:
  PlaneRing<Key> ring_;
  void (*medians_)(KeyCode<Key>, KeyRows<Key>, Key*, Index, Lookahead&) = nullptr;
};

}  // namespace

OperationPtr plan_median_network(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device()) return plan_median_network_on_device(pass);
  }
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<MedianNetwork<Key>>(pass); });
}

}  // namespace tessella::detail
#endif
