#include "tessella/core/detail/array/array.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <span>
#include <vector>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

/// `count` times `step` bytes, for any count from `least` to `most`.
struct Multiples {
  Index step, least, most;
};

/// Whether some counts add up to a distance from `low` to `high`. The largest step comes first, which leaves few counts
/// to try.
bool reaches(std::span<const Multiples> terms, Index low, Index high) {
  if (terms.empty()) return low <= 0 && 0 <= high;
  const Multiples& term = terms[0];
  Index first = low, last = high;
  for (const Multiples& rest : terms.subspan(1)) {
    first -= rest.step * rest.most;
    last -= rest.step * rest.least;
  }
  for (Index count = std::max(term.least, first / term.step); count <= std::min(term.most, last / term.step); ++count) {
    if (reaches(terms.subspan(1), low - count * term.step, high - count * term.step)) return true;
  }
  return false;
}

}  // namespace

Order memory_order(const Array& array) {
  const auto weight = [&](int axis) {
    return array.box.extent(axis) <= 1 ? std::numeric_limits<Index>::max() : array.stride[axis];
  };
  Order order;
  std::sort(std::begin(order.logical), std::end(order.logical),
            [&](int a, int b) { return weight(a) != weight(b) ? weight(a) > weight(b) : a < b; });
  return order;
}

Order memory_order(Layout layout, int rank, const Index3& shape) {
  const Order order = layout == Layout::right ? Order{} : Order{{2, 1, 0}};
  return memory_order(packed_array(nullptr, Type::uint8, rank, {{}, shape}, order));
}

Array packed_array(void* data, Type type, int rank, const Box3& box, const Order& order) {
  Array array{data, type, rank, box, {}};
  Index stride = 1;
  for (int axis = 2; axis >= 0; --axis) {
    array.stride[order.logical[axis]] = stride;
    stride *= box.extent(order.logical[axis]);
  }
  return array;
}

bool is_packed(const Array& array) {
  return same_cells(array, packed_array(array.data, array.type, array.rank, array.box, memory_order(array)));
}

bool has_rows(const Array& array, const Order& order) {
  return array.box.extent(order.logical[2]) <= 1 || array.stride[order.logical[2]] == 1;
}

bool overlap(const Array& a, const Array& b) {
  if (a.data == nullptr || b.data == nullptr || a.box.empty() || b.box.empty()) return false;
  const auto end = [](const Array& array) {
    return array.address(array.box.end - Index3{1, 1, 1}) + size_of(array.type);
  };
  return a.data < end(b) && b.data < end(a);
}

bool cells_overlap(const Array& a, const Array& b) {
  if (!overlap(a, b)) return false;
  std::map<Index, Multiples, std::greater<>> by_step;
  for (int axis = 0; axis < 3; ++axis) {
    by_step[a.stride[axis] * size_of(a.type)].most += a.box.extent(axis) - 1;
    by_step[b.stride[axis] * size_of(b.type)].least -= b.box.extent(axis) - 1;
  }
  std::vector<Multiples> terms;
  for (const auto& [step, counts] : by_step) {
    if (step > 0) terms.push_back({step, counts.least, counts.most});
  }
  const Index apart = static_cast<std::byte*>(b.data) - static_cast<std::byte*>(a.data);
  return reaches(terms, apart - size_of(a.type) + 1, apart + size_of(b.type) - 1);
}

bool same_cells(const Array& a, const Array& b) {
  if (a.data != b.data || size_of(a.type) != size_of(b.type) || a.box.extents() != b.box.extents()) return false;
  for (int axis = 0; axis < 3; ++axis) {
    if (a.box.extent(axis) > 1 && a.stride[axis] != b.stride[axis]) return false;
  }
  return true;
}

void join_rows(Array& a, Array& b) {
  Index3 shape = a.box.extents();
  const auto follows = [&](const Array& array) { return array.stride[1] == array.stride[2] * shape[2]; };
  for (int joins = 0; joins < 2 && (shape[1] == 1 || (follows(a) && follows(b))); ++joins) {
    shape = {1, shape[0], shape[1] * shape[2]};
    a.stride[1] = a.stride[0];
    b.stride[1] = b.stride[0];
  }
  a.box = b.box = {{}, shape};
}

std::string shape_text(const Index3& shape, int rank) {
  std::vector<std::string> lengths;
  for (int axis = 3 - rank; axis < 3; ++axis) lengths.push_back(text(shape[axis]));
  return text('(', joined(lengths), ')');
}

std::string numbers_text(const std::array<double, 3>& numbers, int rank) {
  std::vector<std::string> words;
  for (int axis = 3 - rank; axis < 3; ++axis) words.push_back(text(numbers[axis]));
  return text('(', joined(words), ')');
}

void require_same_shape(const Array& in, const Array& out) {
  if (in.box.extents() != out.box.extents()) {
    fail("the input has shape ", shape_text(in.box.extents(), in.rank), ", but the output has shape ",
         shape_text(out.box.extents(), out.rank));
  }
}

}  // namespace tessella::detail
