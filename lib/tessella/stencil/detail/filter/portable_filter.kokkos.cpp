#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"

// A filter as its definition reads: out(p) = the sum over the taps t of weight(t) in(p + t). The input is first copied
// with its boundary. The tuned kernels fuse the same multiply-adds in the same order.
namespace tessella::detail {
namespace {

template <class T>
struct Tap {
  int z, y, x;
  T weight;
};

template <class T>
struct Correlation {
  PackedVolume<const T> in;
  Volume<T> out;
  const Tap<T>* taps;
  Index count;

  template <int Run, int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(Index z, Index y, Index x) const {
    T sums[Run] = {};
    for (Index number = 0; number < count; ++number) {
      const Tap<T> t = taps[number];
      keep_loops_apart();
      for (int i = 0; i < Run; ++i) sums[i] = std::fma(t.weight, in(z + t.z, y + t.y, x + t.x + i * Step), sums[i]);
    }
    for (int i = 0; i < Run && x + i * Step < static_cast<Index>(out.extent(2)); ++i) out(z, y, x + i * Step) = sums[i];
  }
};

template <class T>
class PortableFilter final : public UnaryOperation {
 public:
  PortableFilter(const GridJob& job, const std::vector<Read>& reads, const std::vector<double>& weights)
      : job_(job), reach_(job.order(reach_of(reads))), count_(std::ssize(reads)) {
    std::vector<Tap<T>> taps;
    for (const Read& read : reads) {
      const Index3 from = job.order(read.offset) - reach_.begin;
      taps.push_back({static_cast<int>(from[0]), static_cast<int>(from[1]), static_cast<int>(from[2]),
                      static_cast<T>(weights[taps.size()])});
    }
    taps_ = tables_.add(taps);
    tables_.send(job.space);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array target = out.in_order(job_.order);
    const Box3 read = reached(target.box, reach_);
    const Array padded = packed_array(workspace, type_of<T>(), 3, padded_box(job_.space, target.box.extents(), reach_));
    copy_with_ghosts(job_.space, in, job_.inputs[0].edges,
                     padded.moved_to(read.begin).piece(read).in_order(job_.order.inverse()));
    for_runs(
        "tessella::stencil::portable", job_.space, target.box.extents(), job_.order(job_.tile),
        Correlation<T>{packed_volume_of<const T>(padded), volume_of<T>(target), tables_.at<Tap<T>>(taps_), count_});
  }
  std::string algorithm() const override { return "portable"; }
  std::size_t workspace_bytes() const override {
    return padded_box(job_.space, job_.order(job_.shape), reach_).size() * sizeof(T);
  }

 private:
  GridJob job_;
  Box3 reach_;
  Index count_;
  Tables tables_;
  std::size_t taps_;
};

}  // namespace

OperationPtr plan_portable_filter(const GridJob& job, const std::vector<Read>& reads,
                                  const std::vector<double>& weights) {
  return visit_real(job.outputs[0], [&]<class T>(T) -> OperationPtr {
    return std::make_shared<PortableFilter<T>>(job, reads, weights);
  });
}

}  // namespace tessella::detail
