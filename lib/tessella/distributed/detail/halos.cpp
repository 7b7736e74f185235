#include "tessella/distributed/detail/halos.hpp"

#include <algorithm>

#include "tessella/core/tiles.hpp"

namespace tessella::detail {

Halos::Halos(const Distribution& grid, std::vector<HaloInput> inputs, std::function<Box3(int)> computed)
    : split_(grid.split), inputs_(std::move(inputs)) {
  if (!computed) computed = std::bind_front(&Split::subdomain, split_);
  const int axis = split_.axis;
  for (const HaloInput& input : inputs_) {
    for (int each = 0; each < 3; ++each) widest_.width[each] = greater(widest_.width[each], input.width[each]);
    widest_.periodic |= input.periodic && input.width[axis] > 0;
  }
  wraps_ = widest_.periodic && split_.subdomain(0).extent(axis) + 2 * widest_.width[axis] < split_.shape[axis];
  pieces_ = pieces_of(computed(grid.part), grid.own());
  for (const Piece& piece : pieces_) {
    for (const HaloInput& input : inputs_)
      workspace_bytes_ += piece.gathered ? aligned(piece.in.size() * size_of(input.type)) : 0;
  }

  bool gathers = false;
  const auto wanted = [&](int rank) {
    std::vector<BoxRequest> requests;
    int target = 0;
    for (const Piece& piece : pieces_of(computed(rank), split_.subdomain(rank))) {
      for (int source = 0; piece.gathered && source < std::ssize(inputs_); ++source) {
        add_with_images(requests, {needed(piece.out, inputs_[source]), {}, source, target++}, split_, wraps_);
        gathers = true;
      }
    }
    return requests;
  };
  exchange_.emplace(grid.channel, split_.order, std::bind_front(&Split::subdomain, split_), wanted);
  if (!gathers) exchange_.reset();
}

Box3 Halos::needed(const Box3& out, const HaloInput& input) const {
  const Box3 read{out.begin - input.width, out.end + input.width};
  Box3 box = intersection(read, {{}, split_.shape});
  if (const int axis = split_.axis; input.periodic && box.extent(axis) < read.extent(axis)) {
    box.begin[axis] = wraps_ ? read.begin[axis] : 0;
    box.end[axis] = wraps_ ? read.end[axis] : split_.shape[axis];
  }
  return box;
}

std::vector<Halos::Piece> Halos::pieces_of(const Box3& out, const Box3& held) const {
  if (out.empty()) return {};
  const auto is_held = [&](const Box3& box) { return intersection(box, held) == box; };
  if (is_held(needed(out, widest_))) return {{out, needed(out, widest_), false}};

  const int axis = split_.axis;
  const Index width = widest_.width[axis];
  Box3 inner = out;
  if (held.begin[axis] > 0 || widest_.periodic) inner.begin[axis] = greater(out.begin[axis], held.begin[axis] + width);
  if (held.end[axis] < split_.shape[axis] || widest_.periodic)
    inner.end[axis] = lesser(out.end[axis], held.end[axis] - width);
  // Around a thin interior, the two gathered pieces would together be larger than one for all.
  if (inner.extent(axis) <= 2 * width || !is_held(needed(inner, widest_))) return {{out, needed(out, widest_), true}};
  std::vector<Piece> pieces{{inner, needed(inner, widest_), false}};
  for (const Box3& border : outside_of(out, inner)) pieces.push_back({border, needed(border, widest_), true});
  return pieces;
}

void Halos::run_pieces(std::span<const Array> subdomains, std::byte* workspace,
                       const std::function<void(std::size_t, std::span<const Array>)>& work) const {
  own_.clear();
  gathered_.clear();
  for (const Piece& piece : pieces_) {
    for (const Array& subdomain : subdomains) {
      if (!piece.gathered) {
        own_.push_back(subdomain.piece(piece.in));
        continue;
      }
      gathered_.push_back(packed_array(workspace, subdomain.type, subdomain.rank, piece.in, split_.order));
      workspace += aligned(gathered_.back().bytes());
    }
  }
  const std::size_t first_gathered = pieces_.empty() || pieces_[0].gathered ? 0 : 1;
  const auto interior = [&] {
    if (first_gathered == 1) work(0, own_);
  };
  exchange_ ? exchange_->run(subdomains, gathered_, std::cref(interior)) : interior();
  for (std::size_t number = first_gathered; number < pieces_.size(); ++number)
    work(number, std::span(gathered_).subspan((number - first_gathered) * subdomains.size(), subdomains.size()));
}

}  // namespace tessella::detail
