#include <array>

#include "tessella/arrays/detail/copy/copy.hpp"

// The faces, edges and corners of a halo are many and thin, so a launch or a call for each row would cost more than
// their cells do.
namespace tessella::detail {
namespace {

constexpr Index most_small_cells = Index{1} << 22;
constexpr Index fewest_parallel_cells = Index{1} << 14;

template <class T>
void copy_part(const BoxCopy& copy, const Box3& part) {
  const Index count = part.extent(2);
  const Index from_step = copy.from.stride[2];
  const Index to_step = copy.to.stride[2];
  const bool long_rows = from_step == 1 && to_step == 1 && count >= 16;
  each_row(part, [&](const Index3& first) {
    const T* from = copy.from.at<T>(first);
    T* to = copy.to.at<T>(first);
    if (long_rows) return void(std::memcpy(to, from, count * sizeof(T)));
    for (Index x = 0; x < count; ++x) to[x * to_step] = from[x * from_step];
  });
}

/// One of `parts` runs of its planes, or of its rows if it has few planes.
void copy_run(const BoxCopy& copy, Index part, Index parts) {
  Box3 box = copy.to.box;
  const int axis = box.end[0] >= parts ? 0 : 1;
  box.begin[axis] = part * box.end[axis] / parts;
  box.end[axis] = (part + 1) * box.end[axis] / parts;
  visit_size(size_of(copy.to.type), [&]<class T>(T) { copy_part<T>(copy, box); });
}

void copy_small_boxes(const Space& space, std::span<const BoxCopy> copies) {
  if (copies.empty()) return;
  if constexpr (has_device) {
    if (space.on_device()) return copy_small_boxes_on_device(space, copies);
  }
  Index cells = 0;
  for (const BoxCopy& copy : copies) cells += copy.to.box.size();
  const Index parts = cells < fewest_parallel_cells ? 1 : space.workers();
  const auto copy_runs = [&](const Box3& part, int /*worker*/) {
    for (const BoxCopy& copy : copies) copy_run(copy, part.begin[2], parts);
  };
  if (parts == 1) return copy_runs(no_reach, 0);
  space.for_tiles("tessella::copy_boxes", {{}, {1, 1, parts}}, {1, 1, 1}, copy_runs);
}

}  // namespace

void copy_boxes(const Space& space, std::span<const BoxCopy> copies, const Order& order) {
  std::array<BoxCopy, most_small_copies> small;
  std::size_t count = 0;
  for (const auto& [from, to] : copies) {
    if (space.is_portable() || from.type != to.type || size_of(to.type) > 8 || to.box.size() > most_small_cells) {
      copy_cells(space, from, to);
    } else if (!to.box.empty()) {
      small[count++] = {from.in_order(order).moved_to({}), to.in_order(order).moved_to({})};
    }
    if (count < small.size()) continue;
    copy_small_boxes(space, small);
    count = 0;
  }
  copy_small_boxes(space, std::span(small).first(count));
}

}  // namespace tessella::detail
