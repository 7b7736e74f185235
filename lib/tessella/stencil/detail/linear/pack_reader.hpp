#pragma once

#include <algorithm>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/stencil/detail/linear/grid_kernel.hpp"

// How a device kernel that learns its reads at run time loads and stores. A thread has a pack of cells, which lie one
// behind the other on the outermost axis that is long enough, so that a warp always touches neighbouring cells.
namespace tessella::detail {

/// The arguments of one launch, in memory order.
template <int Cells>
struct PackReader {
  const void* in[most_inputs];
  void* out[most_outputs];
  Array in_geometry, out_geometry;
  Box3 interior;  ///< first cells of the packs that need no boundary
  Index3 along;   ///< from one cell of a pack to the next
  Index3 spread;  ///< from one thread's first cell to the next thread's
  const GridInput* inputs;
  const Type* outputs;
  const Read* reads;
  const double* uniforms;
  Watch watch;

  KOKKOS_FORCEINLINE_FUNCTION Index3 first_cell(const Index3& thread) const {
    return out_geometry.box.begin + Index3{thread[0] * spread[0], thread[1] * spread[1], thread[2] * spread[2]};
  }
  KOKKOS_FORCEINLINE_FUNCTION Index3 cell(const Index3& first, int i) const {
    return first + Index3{i * along[0], i * along[1], i * along[2]};
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void load(int number, const Index3& first, T (&values)[Cells]) const {
    const Read read = reads[number];
    const GridInput& input = inputs[read.field];
    const void* data = in[read.field];
    if (interior.contains(first) && input.type == type_of<T>()) {
      const T* cells = static_cast<const T*>(data) + in_geometry.offset(first + read.offset);
      const Index step = dot(along, in_geometry.stride);
      TESSELLA_UNROLL
      for (int i = 0; i < Cells; ++i) values[i] = load_constant(cells + i * step);
      return;
    }
    for (int i = 0; i < Cells; ++i) {
      const T value =
          out_geometry.box.contains(cell(first, i)) ? load_one<T>(input, data, cell(first, i) + read.offset) : T{};
      TESSELLA_UNROLL
      for (int place = 0; place < Cells; ++place)
        values[place] = place == i ? value : values[place];  // stays in registers
    }
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void store(int output, const Index3& first, const T (&values)[Cells]) const {
    const Type type = outputs[output];
    bool finite = true;
    TESSELLA_UNROLL
    for (int i = 0; i < Cells; ++i) {
      if (!out_geometry.box.contains(cell(first, i))) continue;
      store_as(out[output], type, out_geometry.offset(cell(first, i)), values[i]);
      finite &= values[i] > lowest<T> && values[i] < highest<T>;
    }
    if (!finite && watch.first != nullptr && watch.tick < watch.first[output]) watch.first[output] = watch.tick;
  }

 private:
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T load_one(const GridInput& input, const void* data, const Index3& at) const {
    const Ghost z = input.edges.axes[0].ghost(at[0]);
    const Ghost y = input.edges.axes[1].ghost(at[1]);
    const Ghost x = input.edges.axes[2].ghost(at[2]);
    const bool constant = z.factor == 0 || y.factor == 0 || x.factor == 0;
    return input.edges.apply(
        z, y, x, constant ? T{} : load_as<T>(data, input.type, in_geometry.offset({z.index, y.index, x.index})));
  }
};

/// The planned part of a PackReader.
class PackPlan {
 public:
  PackPlan(const GridJob& job, std::vector<Read> reads, Tables& tables)
      : job_(job), reach_(job.order(reach_of(reads))) {
    std::vector<GridInput> inputs = job.inputs;
    for (GridInput& input : inputs) input.edges = input.edges.in_order(job.order);
    for (Read& read : reads) read.offset = job.order(read.offset);
    inputs_ = tables.add(inputs);
    outputs_ = tables.add(job.outputs);
    reads_ = tables.add(reads);
  }

  const Space& space() const { return job_.space; }
  /// Small grids have too few cells to give each thread a pack.
  bool fills_device() const { return job_.box.size() >= Index{2048} * job_.space.workers(); }

  /// Launches `make(reader)` with a thread for each pack.
  template <int Cells, class Make>
  void launch(const char* label, const Call& call, const Tables& tables, const Make& make) const {
    PackReader<Cells> reader{};
    std::transform(call.in.begin(), call.in.end(), reader.in, [](const Array& array) { return array.data; });
    std::transform(call.out.begin(), call.out.end(), reader.out, [](const Array& array) { return array.data; });
    reader.out_geometry = call.out[0].in_order(job_.order);
    reader.in_geometry = call.in.empty() ? reader.out_geometry : call.in[0].in_order(job_.order);
    const Box3& box = reader.out_geometry.box;
    const int axis = box.extent(0) >= Cells ? 0 : (box.extent(1) >= Cells ? 1 : 2);
    Box3 threads{{}, box.extents()};
    threads.end[axis] = ceil_div(threads.end[axis], Cells);
    reader.along[axis] = axis == 2 ? threads.end[2] : 1;
    reader.spread = {1, 1, 1};
    if (axis < 2) reader.spread[axis] = Cells;
    reader.interior =
        intersection(box, {Index3{} - reach_.begin, job_.order(job_.shape) - reach_.end + Index3{1, 1, 1}});
    reader.interior.end[axis] -= (Cells - 1) * reader.along[axis];
    reader.inputs = tables.at<GridInput>(inputs_);
    reader.outputs = tables.at<Type>(outputs_);
    reader.reads = tables.at<Read>(reads_);
    reader.uniforms = call.uniforms;
    reader.watch = call.watch;
    launch_threads<2>(label, device_of(job_.space), threads, job_.order(job_.tile), make(reader));
  }

 private:
  GridJob job_;
  Box3 reach_;
  std::size_t inputs_, outputs_, reads_;
};

/// A WeightedSum on a pack. `term(number, values)` fetches a term.
template <class T, int Cells, class Term>
KOKKOS_FORCEINLINE_FUNCTION void sum_pack(const WeightedSum& sum, const double* uniforms, T (&sums)[Cells],
                                          const Term& term) {
  const double* weights = uniforms + sum.weights;
  TESSELLA_UNROLL
  for (int i = 0; i < Cells; ++i) sums[i] = 0;
  for (int number = 0; number < sum.terms; ++number) {
    T values[Cells]{};
    term(number, values);
    const auto weight = static_cast<T>(load_constant(weights + number));
    const T scale = number + 1 == sum.inner ? static_cast<T>(load_constant(weights + sum.terms)) : T{1};
    TESSELLA_UNROLL
    for (int i = 0; i < Cells; ++i) sums[i] = std::fma(weight, values[i], sums[i]) * scale;
  }
  TESSELLA_UNROLL
  for (int i = 0; i < Cells; ++i) sums[i] += static_cast<T>(load_constant(weights + sum.terms + 1));
}

}  // namespace tessella::detail
