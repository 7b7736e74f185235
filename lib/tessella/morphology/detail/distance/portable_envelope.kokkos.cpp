#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/morphology/detail/distance/envelope.hpp"

// An envelope as its definition reads: each cell looks along its line, outwards, until not even the line's least value
// could lower it. Lines run along `step`, which is a unit vector.
namespace tessella::detail {
namespace {

template <class T>
struct Lines {
  PackedVolume<T> f;
  PackedVolume<T> floors;  ///< the least of each line
  EnvelopeRule rule;
  Index3 step;
  Index length;

  KOKKOS_FORCEINLINE_FUNCTION T& at(const Index3& cell, Index along) const {
    return f(cell[0] + along * step[0], cell[1] + along * step[1], cell[2] + along * step[2]);
  }
  KOKKOS_FORCEINLINE_FUNCTION T& floor_at(const Index3& cell) const {
    return floors(cell[0] * (1 - step[0]), cell[1] * (1 - step[1]), cell[2] * (1 - step[2]));
  }
};

template <class T>
struct Seed : Lines<T> {
  Array in;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    this->at(cell, 0) = this->rule.seeded(load_as<T>(in.data, in.type, in.offset(cell)));
  }
};

template <class T>
struct FindFloors : Lines<T> {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& first) const {
    T floor = this->at(first, 0);
    for (Index i = 1; i < this->length; ++i) floor = this->rule.joined(floor, this->at(first, i));
    this->floor_at(first) = floor;
  }
};

template <class T>
struct Envelope : Lines<T> {
  Array out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const T floor = this->floor_at(cell);
    const Index own = dot(cell, this->step);
    T best = is_nan(floor) ? floor : static_cast<T>(this->rule.cap);
    for (Index gap = 0; gap <= own || own + gap < this->length; ++gap) {
      const T rise = static_cast<T>(this->rule.weight) * (static_cast<T>(gap) * static_cast<T>(gap));
      if (!(floor + rise < best)) break;
      if (gap <= own) best = lesser(best, this->at(cell, -gap) + rise);
      if (own + gap < this->length) best = lesser(best, this->at(cell, gap) + rise);
    }
    store_as(out.data, out.type, out.offset(cell), this->rule.finished(best));
  }
};

struct Staging {
  Arena arena{};
  Arena::Cells f, floors;

  Staging(Index3 shape, int axis, Type real) : f(arena.take(packed_array(nullptr, real, 3, {{}, shape}))) {
    shape[axis] = 1;
    floors = arena.take(packed_array(nullptr, real, 3, {{}, shape}));
  }
};

template <class T>
void lower_lines(const Space& space, const EnvelopePass& pass, std::byte* workspace) {
  constexpr const char* label = "tessella::morphology::portable_envelope";
  const Array in = pass.in.moved_to({});
  const Array out = pass.out.moved_to(pass.out.box.begin - pass.in.box.begin);
  const Staging staging(in.box.end, pass.axis, pass.real);
  Lines<T> lines{packed_volume_of<T>(staging.f.in(workspace)),
                 packed_volume_of<T>(staging.floors.in(workspace)),
                 pass.rule,
                 {},
                 in.box.end[pass.axis]};
  lines.step[pass.axis] = 1;
  for_cells(label, space, in.box, {}, Seed<T>{lines, in});
  for_cells(label, space, staging.floors.geometry.box, {}, FindFloors<T>{lines});
  for_cells(label, space, out.box, {}, Envelope<T>{lines, out});
}

}  // namespace

std::size_t portable_envelope_workspace(const Index3& shape, int axis, Type real) {
  return Staging(shape, axis, real).arena.bytes();
}

void run_portable_envelope(const Space& space, const EnvelopePass& pass, std::byte* workspace) {
  (pass.real == Type::float32 ? lower_lines<float> : lower_lines<double>)(space, pass, workspace);
}

}  // namespace tessella::detail
