#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/morphology/detail/plan/direct.hpp"

// Dilation as its definition reads: out(p) = max over the members m of in(p + m) + height(m). The input is first copied
// with its boundary, so that the kernel has no test for it. Erosion is the dilation of the negated cells, negated.
namespace tessella::detail {
namespace {

template <class T>
struct Member {
  int z, y, x;
  T height;
};

/// IEEE 754's maximumNumber, for a `best` that is not NaN: it passes over a NaN, and takes +0 for more than -0.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T maximum_number(T best, T other) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_floating_point_v<T>) return fmax(best, other);
#endif
  return greater(best, other) + (other == 0 ? other : -T{});
}

template <class T>
struct Dilation {
  PackedVolume<const T> in;
  const Member<T>* members;
  int count;
  int nan_limit;  ///< this many NaN under the element give NaN; a count vectorises where a branch does not
  Array out;      ///< of any type
  T sign;

  template <int Run, int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(Index z, Index y, Index x) const {
    T best[Run];
    int nans[Run] = {};
    for (int i = 0; i < Run; ++i) best[i] = lowest<T>;
    for (int number = 0; number < count; ++number) {
      const Member<T> m = members[number];
      keep_loops_apart();
      for (int i = 0; i < Run; ++i) {
        const T cell = in(z + m.z, y + m.y, x + m.x + i * Step);
        best[i] = maximum_number(best[i], cell + m.height);
        nans[i] += is_nan(cell);
      }
    }
    for (int i = 0; i < Run && x + i * Step < out.box.end[2]; ++i)
      store_sum(out, out.offset({z, y, x + i * Step}), nans[i] < nan_limit ? sign * best[i] : not_a_number<T>);
  }
};

template <class T>
struct Pad {
  Array in;
  Surround<T> surround;
  Index3 first;  ///< the cell of the grid at which the copy begins
  PackedVolume<T> padded;
  T sign;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    Index3 cell = first + at;
    const int face = surround.resolve(cell);
    padded(at[0], at[1], at[2]) =
        sign * (face >= 0 ? surround.face_value(face) : load_as<T>(in.data, in.type, in.offset(cell)));
  }
};

template <class T>
class PortableDilation final : public UnaryOperation {
 public:
  explicit PortableDilation(const Pass& pass) : pass_(pass), reach_(pass.order(pass.window.reach())) {
    const std::vector<T> heights = pass.heights_in(reach_, T{});
    const Window window = pass.window.in_order(pass.order);
    std::vector<Member<T>> members;
    const T* height = heights.data();
    each_cell(reach_, [&](const Index3& offset) {
      const Index3 from = offset - reach_.begin;
      // Adding -0 changes no cell, not even -0.
      if (window.has(offset))
        members.push_back({static_cast<int>(from[0]), static_cast<int>(from[1]), static_cast<int>(from[2]),
                           window.is_flat() ? -T{} : *height});
      ++height;
    });
    count_ = static_cast<int>(members.size());
    members_ = tables_.add(members);
    tables_.send(pass.space);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    constexpr const char* label = "tessella::morphology::portable";
    const Array target = out.in_order(pass_.order);
    const Index3 shape = target.box.extents();
    const Box3 read = reached(target.box, reach_);
    const auto padded =
        packed_volume_of<T>(packed_array(workspace, type_of<T>(), 3, padded_box(pass_.space, shape, reach_)));
    const T sign = pass_.erodes ? -1 : 1;
    const bool skips_nan = pass_.nan == Nan::skip && is_float(pass_.in_type);
    const auto surround =
        make_surround(pass_.rules, pass_.shape, pass_.order, skips_nan ? not_a_number<T> : sign * lowest<T>,
                      [](long double value) { return static_cast<T>(value); });
    for_cells(label, pass_.space, {{}, read.extents()}, {},
              Pad<T>{in.in_order(pass_.order), surround, read.begin, padded, sign});
    for_runs(label, pass_.space, shape, pass_.order(pass_.tile),
             Dilation<T>{padded, tables_.at<Member<T>>(members_), count_, skips_nan ? count_ : 1, target.moved_to({}),
                         sign});
  }
  std::string algorithm() const override { return "portable"; }
  std::size_t workspace_bytes() const override {
    return padded_box(pass_.space, pass_.order(pass_.shape), reach_).size() * sizeof(T);
  }

 private:
  Pass pass_;
  Box3 reach_;
  Tables tables_;
  std::size_t members_;
  int count_;
};

}  // namespace

OperationPtr plan_portable_dilation(const Pass& pass) {
  return visit_carrier(pass.sums,
                       [&]<class T>(T) -> OperationPtr { return std::make_shared<PortableDilation<T>>(pass); });
}

}  // namespace tessella::detail
