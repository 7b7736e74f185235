#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/regions/detail/filters/local.hpp"

// Any flat element, member by member in their logical order. The input is first copied with its boundary.
namespace tessella::detail {
namespace {

template <class T, bool Deviation>
struct SumMembers {
  PackedVolume<const T> in;
  Volume<T> out;
  const Index* members;  ///< offsets in `in`
  Index count;

  template <int Run, int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(Index z, Index y, Index x) const {
    const T* const corner = &in(z, y, x);
    double pivots[Run], distances[Run] = {}, squares[Run] = {};
    for (int i = 0; i < Run; ++i) {
      const double first = corner[members[0] + i * Step];
      pivots[i] = std::abs(first) < highest<double> ? first : 0;
    }
    for (Index member = 0; member < count; ++member) {
      const T* const cells = corner + members[member];
      keep_loops_apart();
      for (int i = 0; i < Run; ++i) {
        const double distance = cells[i * Step] - pivots[i];
        distances[i] += distance;
        if constexpr (Deviation) squares[i] += distance * distance;
      }
    }
    for (int i = 0; i < Run && x + i * Step < static_cast<Index>(out.extent(2)); ++i) {
      const double shift = distances[i] / static_cast<double>(count);
      out(z, y, x + i * Step) =
          static_cast<T>(Deviation ? std::sqrt(greater(squares[i] / static_cast<double>(count) - shift * shift, 0.0))
                                   : pivots[i] + shift);
    }
  }
};

class FootprintSums final : public UnaryOperation {
 public:
  FootprintSums(const Job& job, const LocalStatistic& what, Type real)
      : space_(job.space),
        order_(working_order(job)),
        edges_(make_edges(what.edges.rules, job.shape, what.edges.spacing)),
        reach_(order_(what.window.reach())),
        padded_(packed_array(nullptr, real, 3, padded_box(space_, order_(job.out.box.extents()), reach_))),
        deviation_(what.deviation),
        count_(what.window.count()) {
    std::vector<Index> members;
    each_cell(what.window.reach(), [&](const Index3& offset) {
      if (what.window.has(offset)) members.push_back(padded_.offset(order_(offset) - reach_.begin));
    });
    members_ = tables_.add(members);
    tables_.send(space_);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array target = out.in_order(order_);
    const Box3 read = reached(target.box, reach_);
    const Array padded = padded_.with_data(workspace);
    copy_with_ghosts(space_, in, edges_, padded.moved_to(read.begin).piece(read).in_order(order_.inverse()));
    visit_real(out.type,
               [&]<class T>(T) { deviation_ ? sum<T, true>(padded, target) : sum<T, false>(padded, target); });
  }
  std::string algorithm() const override { return "direct"; }
  std::size_t workspace_bytes() const override { return padded_.bytes(); }

 private:
  template <class T, bool Deviation>
  void sum(const Array& padded, const Array& out) const {
    for_runs("tessella::local::footprint", space_, out.box.extents(), {},
             SumMembers<T, Deviation>{packed_volume_of<const T>(padded), volume_of<T>(out), tables_.at<Index>(members_),
                                      count_});
  }

  Space space_;
  Order order_;
  Edges edges_;
  Box3 reach_;
  Array padded_;
  bool deviation_;
  Index count_;
  Tables tables_;
  std::size_t members_;
};

}  // namespace

Stage footprint_stage(const Job& job, const LocalStatistic& what, Type real) {
  return {std::make_shared<FootprintSums>(job, what, real), real, what.window.reach()};
}

}  // namespace tessella::detail
