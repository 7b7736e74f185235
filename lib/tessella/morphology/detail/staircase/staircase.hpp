#pragma once
#include "tessella/morphology/detail/flat/shared_chords.hpp"
#include "tessella/morphology/detail/plan/pass.hpp"

// The device's plan for a staircase: an element whose chords hold the offset 0 and nest, and whose levels nest, as
// those of a ball, a diamond or a box do. A team makes levels for a tile of one plane in its fast memory, as many at a
// time as fit. It takes their chords by Horner's rule, with the running rows in registers: a chord is one aligned load,
// and only the widening moves cells sideways. For a shallow element that is its own mirror image, the team marches
// through the planes and keeps those in reach in registers, so that it reads each once.
namespace tessella::detail {

inline constexpr int staircase_warps = 8;
inline constexpr int staircase_thread_rows = 2;
inline constexpr int staircase_team_packs = 32 * staircase_warps * staircase_thread_rows;
/// A marching team keeps so many planes on each side of its own.
inline constexpr int shallowest_march = 2;
inline constexpr int deepest_march = 4;
inline constexpr Index staircase_table_packs = Index{44} * 1024 / 16;
static_assert((deepest_march + 1) * staircase_team_packs <= staircase_table_packs, "a march has one batch of levels");

// Planes and chords come in pairs, which share an instruction; an odd one is read twice. Offsets count bytes.

/// In the padded slab.
struct alignas(16) PlanePair {
  unsigned one, other;
  int ends_level;  ///< 1 if the maximum so far is a level, which takes the next table; else 0
};

/// In a team's tables. The running rows are then widened by so many cells on each side.
struct alignas(16) ChordPair {
  unsigned one, other;
  int before, after;
};

/// Where the pairs of the levels that fit at once begin.
struct alignas(8) LevelBatch {
  int planes, chords;
};

/// A team's tile. Lengths along the rows count 16-byte packs of keys.
struct StaircaseTile {
  int before, after;  ///< the halo of a row
  int width;          ///< with the halo
  int rows;           ///< of results
  int table_packs;    ///< of one level, with the halo
  int levels_at_once;

  TESSELLA_INLINE int results() const { return width - before - after; }
  TESSELLA_INLINE int warp_rows() const { return 32 / width; }
};

struct Staircase {
  StaircaseTile tile;
  /// 0 unless teams march. Bit d is set if the planes up to a distance of d from the middle one are a level.
  unsigned marching_levels;
  Index3 slab;   ///< the cells whose keys are padded at a time
  Index3 packs;  ///< of a padded slab
  std::vector<PlanePair> planes;
  std::vector<ChordPair> chords;
  std::vector<LevelBatch> batches;  ///< and the end
  double cost;                      ///< in the unit of `cost_of_chords`
};

/// Nothing if the element is no staircase, or too large for a team.
std::optional<Staircase> plan_staircase(const Pass& pass);
OperationPtr plan_staircase_on_device(const Pass& pass, const Staircase& staircase);
OperationPtr plan_marching_staircase(const Pass& pass, const Staircase& staircase);

}  // namespace tessella::detail
