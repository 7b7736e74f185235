#include "tessella/arrays/detail/copy/copy.hpp"

#include <utility>

#include "tessella/arrays/detail/portable.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"

namespace tessella::detail {
namespace {

void copy_rows(const Space& space, const Array& in, const Array& out, const Index3& tile) {
  const bool streams = in.type == out.type && in.stride[2] == 1 && out.stride[2] == 1 && out.box.extent(2) >= 256 &&
                       worth_streaming(out.bytes());
  space.for_tiles("tessella::copy", out.box, row_tile(out.box.end, tile, space.workers()), [&](const Box3& part, int) {
    const Index count = part.extent(2);
    each_row(part, [&](const Index3& row) {
      if (streams) return stream_bytes(out.address(row), in.address(row), count * size_of(out.type));
      convert_row(in.address(row), in.type, in.stride[2], out.address(row), out.type, out.stride[2], count);
    });
    if (streams) finish_streaming();
  });
}

class Copy final : public UnaryOperation {
 public:
  explicit Copy(Job job) : job_(std::move(job)) {}

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    if (!job_.overlaps) return copy_cells(job_.space, in, out, job_.tile);
    const Array aside = packed_array(workspace, in.type, in.rank, in.box, memory_order(in));
    copy_cells(job_.space, in, aside);
    copy_cells(job_.space, aside, out, job_.tile);
  }
  std::string algorithm() const override {
    if (job_.space.is_portable()) return "portable";
    return transposes(job_.in, job_.out) ? "transposing tiles" : "rows";
  }
  std::size_t workspace_bytes() const override { return job_.overlaps ? job_.in.bytes() : 0; }

 private:
  Job job_;
};

}  // namespace

bool transposes(const Array& in, const Array& out) {
  const Order from = memory_order(in);
  const Order to = memory_order(out);
  return from.logical[2] != to.logical[2] && has_rows(in, from) && has_rows(out, to) && size_of(in.type) <= 8;
}

void copy_cells(const Space& space, const Array& in, const Array& out, const Index3& tile) {
  if (out.box.empty()) return;
  const Order order = memory_order(out);
  Array from = in.in_order(order).moved_to({});
  Array to = out.in_order(order).moved_to({});
  const int across = transposes(in, out) ? memory_order(from).logical[2] : 2;
  if (across == 2 && tile[2] == 0) join_rows(from, to);
  if (space.is_portable()) return copy_portably(space, from, to, across, order(tile));
  if constexpr (has_device) {
    if (space.on_device()) return copy_on_device(space, from, to, across, order(tile));
  }
  if (across == 2) return copy_rows(space, from, to, order(tile));
  transpose_on_host(space, from, to, across, order(tile));
}

void fill_cells(const Space& space, const Array& out, long double value) {
  if (out.box.empty()) return;
  Array to = out.in_order(memory_order(out));
  std::uint64_t bits = 0;
  Array from{&bits, out.type, out.rank, to.box, {}};
  join_rows(from, to);
  visit_type(out.type, [&]<class T>(T) {
    const T cell = convert<T>(value);
    std::memcpy(&bits, &cell, std::min(sizeof cell, sizeof bits));
  });
  if constexpr (has_device) {
    if (space.on_device()) return fill_on_device(space, to, bits);
  }
  copy_rows(space, from, to, {});
}

OperationPtr plan_copy(const Job& job) {
  require_same_shape(job.in, job.out);
  return std::make_shared<Copy>(job);
}

}  // namespace tessella::detail
