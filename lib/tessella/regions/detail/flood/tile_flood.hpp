#pragma once

#include "tessella/regions/detail/flood/crew.hpp"
#include "tessella/regions/detail/flood/propagation.hpp"

namespace tessella::detail {

/// Where a tile lies in fast memory: its keys with a halo, and then its ceilings. Rows have an odd length, so a GPU's
/// threads that walk along them use different banks.
struct TileLayout {
  int halo[3];
  int stride[3], ceiling_stride[3];
  int ceilings;  ///< where they begin
  int size;

  TileLayout(const Index3& sides, const Index3& grid_shape)
      : halo{grid_shape[0] > 1 ? 1 : 0, grid_shape[1] > 1 ? 1 : 0, 1} {
    const int n[3] = {static_cast<int>(sides[0]), static_cast<int>(sides[1]), static_cast<int>(sides[2])};
    stride[2] = ceiling_stride[2] = 1;
    stride[1] = (n[2] + 2) | 1;
    ceiling_stride[1] = n[2] | 1;
    stride[0] = stride[1] * (n[1] + 2 * halo[1]);
    ceiling_stride[0] = ceiling_stride[1] * n[1];
    ceilings = stride[0] * (n[0] + 2 * halo[0]);
    size = ceilings + ceiling_stride[0] * n[0];
  }
};

template <class Key>
struct FloodJob {
  RegionBlock block;
  TileLayout layout;
  Line<Key> keys;
  Ceiling<Key> ceiling;
  Key step;
  int connectivity;
};

/// One visit to a tile. Sweeps go both ways along each axis, and each takes from the neighbours that differ on that
/// axis and on no outer one. So a round reads each neighbour once, and the cells of a plane are independent.
template <class Key, class Crew>
class TileFlood {
 public:
  KOKKOS_FORCEINLINE_FUNCTION TileFlood(const FloodJob<Key>& job, const Crew& crew, const Box3& box, Key* scratch)
      : job_(job),
        crew_(crew),
        box_(box),
        n_{static_cast<int>(box.extent(0)), static_cast<int>(box.extent(1)), static_cast<int>(box.extent(2))},
        plane_(job.layout.stride[0]),
        row_(job.layout.stride[1]),
        scratch_(scratch),
        keys_(scratch + job.layout.halo[0] * plane_ + job.layout.halo[1] * row_ + 1),
        ceilings_(scratch + job.layout.ceilings),
        step_(job.step) {}

  KOKKOS_FORCEINLINE_FUNCTION void run(TileVisit& visit) const {
    if (crew_.is_first()) visit = {};
    load_keys();
    load_ceilings();
    crew_.barrier();
    const int connectivity = job_.connectivity;
    if (!(connectivity == 1 ? settle<1>() : (connectivity == 2 ? settle<2>() : settle<3>()))) return;
    store_keys();
    TileVisit own{0, crew_.is_first() ? 1U << 13 : 0};
    if (job_.layout.halo[0] > 0) look_beyond<0>(own);
    if (job_.layout.halo[1] > 0) look_beyond<1>(own);
    look_beyond<2>(own);
    if (own.wakes != 0) Kokkos::atomic_fetch_or(&visit.wakes, own.wakes);
    if (own.level != 0) Kokkos::atomic_fetch_max(&visit.level, own.level);
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION Key* key_at(int z, int y, int x) const { return keys_ + (z * plane_ + y * row_ + x); }
  KOKKOS_FORCEINLINE_FUNCTION Key* ceiling_at(int z, int y, int x) const {
    return ceilings_ + (z * job_.layout.ceiling_stride[0] + y * job_.layout.ceiling_stride[1] + x);
  }
  KOKKOS_FORCEINLINE_FUNCTION Key stepped(Key key) const { return greater(key, step_) - step_; }

  /// Calls `work(z, y, x, place)` for the cells of a box, with their indices in the tile and their offsets from its
  /// first cell under `stride`.
  template <class Work>
  KOKKOS_FORCEINLINE_FUNCTION void each_cell_of(const Box3& box, const Index3 stride, const Work& work) const {
    const Index3 first = box.begin - box_.begin;
    const Divisor rows(static_cast<int>(box.extent(1)));
    crew_.each(static_cast<int>(box.extent(0)) * rows.count, Divisor(static_cast<int>(box.extent(2))),
               [&](int row, int column) TESSELLA_INLINE_LAMBDA {
                 const int plane = rows.quotient(row);
                 const int z = static_cast<int>(first[0]) + plane;
                 const int y = static_cast<int>(first[1]) + row - plane * rows.count;
                 const int x = static_cast<int>(first[2]) + column;
                 work(z, y, x, z * stride[0] + y * stride[1] + x);
                 return 0;
               });
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_keys() const {
    const Index3 halo{job_.layout.halo[0], job_.layout.halo[1], 1};
    const Box3 wanted{box_.begin - halo, box_.end + halo};
    const Box3 held = intersection(wanted, job_.block.padded);
    if (held != wanted) {
      crew_.each(1, Divisor(job_.layout.ceilings),
                 [&](int /*row*/, int i) TESSELLA_INLINE_LAMBDA { return scratch_[i] = 0; });
      crew_.barrier();
    }
    if (job_.block.wrapped(held.begin) != held.begin ||
        job_.block.wrapped(held.end - Index3{1, 1, 1}) != held.end - Index3{1, 1, 1}) {
      return each_cell_of(held, job_.block.stride, [&](int z, int y, int x, Index /*place*/) TESSELLA_INLINE_LAMBDA {
        *key_at(z, y, x) = job_.keys(job_.block.place(job_.block.wrapped(box_.begin + Index3{z, y, x})));
      });
    }
    const Key* const keys = &job_.keys(job_.block.place(box_.begin));
    each_cell_of(held, job_.block.stride,
                 [&](int z, int y, int x, Index place) TESSELLA_INLINE_LAMBDA { *key_at(z, y, x) = keys[place]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION void store_keys() const {
    Key* const keys = &job_.keys(job_.block.place(box_.begin));
    each_cell_of(box_, job_.block.stride,
                 [&](int z, int y, int x, Index place) TESSELLA_INLINE_LAMBDA { keys[place] = *key_at(z, y, x); });
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_ceilings() const {
    const KeyedCells<Key> bound = job_.ceiling.cells;
    const bool is_bound = bound.bits.cells != nullptr;
    if (is_bound) {
      bound.bits.with_cells([&](const auto* all) TESSELLA_INLINE_LAMBDA {
        const auto* const cells = all + job_.block.own_place(box_.begin);
        each_cell_of(box_, job_.block.own_stride, [&](int z, int y, int x, Index place) TESSELLA_INLINE_LAMBDA {
          *ceiling_at(z, y, x) = bound.key_of(static_cast<Key>(cells[place]));
        });
      });
    }
    if (job_.ceiling.status == nullptr) return;
    const std::uint8_t* const status = job_.ceiling.status + job_.block.place(box_.begin);
    const std::uint8_t least = job_.ceiling.least_status;
    const Key unbound = is_bound ? 0 : highest<Key>;
    each_cell_of(box_, job_.block.stride, [&](int z, int y, int x, Index place) TESSELLA_INLINE_LAMBDA {
      *ceiling_at(z, y, x) = (*ceiling_at(z, y, x) | unbound) & (status[place] >= least ? highest<Key> : 0);
    });
  }

  /// Returns the bits that changed.
  KOKKOS_FORCEINLINE_FUNCTION Key raise(int z, int y, int x, Key neighbour) const {
    const Key old = *key_at(z, y, x);
    return old ^ (*key_at(z, y, x) = greater(old, lesser(stepped(neighbour), *ceiling_at(z, y, x))));
  }
  /// Of the cells that differ from this one on at most `Axes` of the two inner axes.
  template <int Axes>
  KOKKOS_FORCEINLINE_FUNCTION Key greatest_in_plane(const Key* cell) const {
    if constexpr (Axes == 0) return *cell;
    return greater(greatest_in_row<true>(cell),
                   greater(greatest_in_row<(Axes > 1)>(cell - row_), greatest_in_row<(Axes > 1)>(cell + row_)));
  }
  template <bool Wide>
  KOKKOS_FORCEINLINE_FUNCTION static Key greatest_in_row(const Key* cell) {
    return Wide ? greater(cell[0], greater(cell[-1], cell[1])) : cell[0];
  }

  /// Both ways along axis 0 or 1.
  template <int Axis, int Connectivity>
  KOKKOS_FORCEINLINE_FUNCTION Key sweep_planes(const Divisor& columns) const {
    Key changed = 0;
    for (int way = 1; way >= -1; way -= 2) {
      for (int left = n_[Axis], i = way > 0 ? 0 : left - 1; left > 0; --left, i += way) {
        changed |= crew_.each(n_[1 - Axis], columns, [&](int across, int x) TESSELLA_INLINE_LAMBDA {
          if constexpr (Axis == 0)
            return raise(i, across, x, greatest_in_plane<Connectivity - 1>(key_at(i - way, across, x)));
          return raise(across, i, x, greatest_in_row<(Connectivity > 1)>(key_at(across, i - way, x)));
        });
        if constexpr (Connectivity > 1) crew_.barrier();
      }
    }
    return changed;
  }

  /// Whether a sweep would change the row. Unlike the sweep, this vectorises.
  KOKKOS_FORCEINLINE_FUNCTION bool can_rise(const Key* keys, const Key* ceilings) const {
    Key changes = 0;
    for (int x = 0; x < n_[2]; ++x)
      changes |= keys[x] ^ greater(keys[x], lesser(stepped(greater(keys[x - 1], keys[x + 1])), ceilings[x]));
    return changes != 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION Key sweep_rows(const Divisor& rows) const {
    return crew_.each(n_[0], rows, [&](int z, int y) TESSELLA_INLINE_LAMBDA {
      Key* const keys = key_at(z, y, 0);
      const Key* const ceilings = ceiling_at(z, y, 0);
      Key changed = 0;
      if (is_host_code && !can_rise(keys, ceilings)) return changed;
      const auto pass_on = [&](Key& carried, int x) TESSELLA_INLINE_LAMBDA {
        carried = greater(keys[x], lesser(stepped(carried), ceilings[x]));
        changed |= keys[x] ^ carried;
        keys[x] = carried;
      };
      // Both ways at once, as two chains that a processor overlaps.
      Key forward = keys[-1];
      Key backward = keys[n_[2]];
      for (int x = 0; x < n_[2]; ++x) {
        pass_on(forward, x);
        pass_on(backward, n_[2] - 1 - x);
      }
      return changed;
    });
  }

  /// Returns whether a key changed.
  template <int Connectivity>
  KOKKOS_FORCEINLINE_FUNCTION bool settle() const {
    const Divisor rows(n_[1]);
    const Divisor columns(n_[2]);
    // In memory order, axes of length 1 come first.
    const int first_axis = 2 - job_.layout.halo[0] - job_.layout.halo[1];
    bool has_changed = false;
    for (int axis = first_axis, quiet = 0; quiet < 3 - first_axis; axis = axis < 2 ? axis + 1 : first_axis) {
      const Key changed = axis == 0 ? sweep_planes<0, Connectivity>(columns)
                                    : (axis == 1 ? sweep_planes<1, Connectivity>(columns) : sweep_rows(rows));
      const bool changes = crew_.any(changed != 0);
      // A sweep along lines leaves nothing for itself to do.
      quiet = !changes ? quiet + 1 : (Connectivity == 1 || axis == 2 ? 1 : 0);
      has_changed |= changes;
    }
    return has_changed;
  }

  KOKKOS_FORCEINLINE_FUNCTION Key ceiling_of(const Index3& cell) const {
    const Ceiling<Key>& ceiling = job_.ceiling;
    if (ceiling.status != nullptr && ceiling.status[job_.block.place(cell)] < ceiling.least_status) return 0;
    return ceiling.cells.bits.cells != nullptr ? ceiling.cells(job_.block.own_place(cell)) : highest<Key>;
  }

  /// Notes the cell of the halo at those indices, if `offered` raises it.
  KOKKOS_FORCEINLINE_FUNCTION void offer(const int (&at)[3], Key offered, TileVisit& visit) const {
    const Key held = *key_at(at[0], at[1], at[2]);
    if (offered <= held) return;
    const Index3 cell = job_.block.wrapped(box_.begin + Index3{at[0], at[1], at[2]});
    if (!job_.block.own.contains(cell)) return;
    offered = lesser(offered, ceiling_of(cell));
    if (offered <= held) return;
    int tile = 0;
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) tile = 3 * tile + (at[axis] < 0 ? 0 : (at[axis] < n_[axis] ? 1 : 2));
    visit.wakes |= 1U << tile;
    visit.level = greater<std::uint64_t>(visit.level, offered);
  }

  /// Looks at the halo behind both faces of an axis. Its edges belong to the outermost axis on which they lie.
  template <int Axis>
  KOKKOS_FORCEINLINE_FUNCTION void look_beyond(TileVisit& visit) const {
    constexpr int u = Axis == 0 ? 1 : 0;
    constexpr int v = Axis == 2 ? 1 : 2;
    const int reach = job_.connectivity - 1;
    const int rim_u = reach > 0 && u > Axis ? 1 : 0;
    const int rim_v = reach > 0 && v > Axis ? 1 : 0;
    const int stride[3] = {plane_, row_, 1};
    crew_.each(2 * (n_[u] + 2 * rim_u), Divisor(n_[v] + 2 * rim_v), [&](int row, int column) TESSELLA_INLINE_LAMBDA {
      int at[3] = {};
      at[Axis] = row % 2 == 0 ? -1 : n_[Axis];
      at[u] = row / 2 - rim_u;
      at[v] = column - rim_v;
      const Key* const inside = key_at(at[0], at[1], at[2]) + (row % 2 == 0 ? stride[Axis] : -stride[Axis]);
      Key best = reach == 0 ? *inside : 0;
      for (int du = -1; du <= 1 && reach > 0; ++du) {
        for (int dv = -1; dv <= 1; ++dv) {
          const bool is_inside = at[u] + du >= 0 && at[u] + du < n_[u] && at[v] + dv >= 0 && at[v] + dv < n_[v];
          if (is_inside && du * du + dv * dv <= reach) best = greater(best, inside[du * stride[u] + dv * stride[v]]);
        }
      }
      offer(at, stepped(best), visit);
      return 0;
    });
  }

  const FloodJob<Key>& job_;
  const Crew& crew_;
  Box3 box_;
  int n_[3];
  int plane_, row_;
  Key* scratch_;
  Key* keys_;
  Key* ceilings_;
  Key step_;
};

}  // namespace tessella::detail
