#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/detail/grid/edges.hpp"

// What an array's indices mean in the world. It comes from a file, follows the field, and is written out again.
namespace tessella::detail {

/// A place or a step in the world, with x first.
using WorldVector = std::array<double, 3>;

double length_of(const WorldVector& step);
double cosine_between(const WorldVector& a, const WorldVector& b);
std::size_t nearest_world_axis(const WorldVector& step);

inline constexpr const char* lps_space = "left-posterior-superior";
inline constexpr const char* ras_space = "right-anterior-superior";

/// A map's coordinate system, as GeoTIFF's three tags hold it.
struct GeoKeys {
  std::vector<std::uint16_t> directory{};
  std::vector<double> numbers{};
  std::string words{};
  bool angular = false;  ///< its coordinates are degrees, not lengths

  friend bool operator==(const GeoKeys&, const GeoKeys&) = default;
};

/// Cell i lies at corner + the sum of i[axis] × steps[axis].
struct Orientation {
  std::array<WorldVector, 3> steps{};
  WorldVector corner{};
  int dimensions = 3;
  std::string space{};  ///< NRRD's name for it, such as left-posterior-superior
  std::optional<GeoKeys> map{};
  int template_code = 0;  ///< NIfTI's, if the space is aligned to another scan or to an atlas

  /// The same places, with an anatomical space turned to left-posterior-superior.
  Orientation in_lps() const;
  /// The same places in that space. One that is not anatomical counts as left-posterior-superior, as in ITK.
  Orientation in_space(const std::string& other) const;
  bool is_anatomical() const;
  /// Multiplies all lengths, as `converted` does.
  void scale(double ratio);
  friend bool operator==(const Orientation&, const Orientation&) = default;
};

/// How an axis got its spacing.
enum class Known : std::uint8_t {
  assumed,  ///< nobody has stated any, so lengths are in cells
  stated,
  unknown  ///< other axes have one, so 1 would be wrong
};

/// On three padded axes. Those that the array lacks, and those without a stated spacing, have 1.
struct Calibration {
  Spacing spacing{1, 1, 1};
  Spacing origin{};
  std::array<Known, 3> known{};
  std::string unit{};
  /// Null if the array's axes are the world's.
  std::shared_ptr<const Orientation> orientation{};
  /// If set, an earlier file of its batch had this other unit, so no step may take lengths from it.
  std::string rival_unit{};

  bool has_spacing() const { return known != std::array<Known, 3>{}; }
  bool is_blank() const { return *this == Calibration{}; }
  friend bool operator==(const Calibration& a, const Calibration& b);

  /// Takes the length of a step that is finite and not 0.
  void state(int axis, double step);
  /// After the axes have been stated: clears those that the array lacks, and marks the rest unknown if need be.
  void settle(int rank);
  /// Sets the spacing, the origin and the orientation. An axis's origin is that on the world's nearest axis.
  void orient(Orientation given, int rank);
  /// The orientation, or that of an array whose axes are the world's. An axis without a step is given one at right
  /// angles to the others.
  Orientation in_world(int rank) const;

  /// A user's own values, which move the cells in the world too. A spacing leaves them where they are on a map.
  void respace(const Spacing& given, int rank);
  void move_to(const Spacing& given, int rank);
  /// The same places in another unit. Throws unless both are lengths that it knows.
  void convert_to(const std::string& other);
  /// Whether it has these lengths, on the axes where it has any.
  bool agrees_with(const Spacing& other) const;
  /// Whether an axis of the two runs in opposite directions.
  bool mirrors(const Calibration& other) const;

  /// For a part of the array that begins at these indices.
  void start_at(const Spacing& cell);
  /// For cells that are so many times as long, with the first one's low faces where they were.
  void stretch(const Spacing& factors, int rank);
  void reorder(const Order& order);

  /// "(?, 0.5, 0.5) um"
  std::string spacing_text(int rank) const;
  /// Throws if the spacing is unknown on that axis. `user` says what needs it.
  void require_spacing(int axis, int rank, const std::string& user) const;
  /// Throws if origin + i × spacing is not the coordinate on its map.
  void require_true_position(int axis) const;
};

/// One spelling for the micro sign and the angstrom; empty for a word that names no unit, such as "pixel".
std::string unit_named(std::string_view word);
/// How many of `to` make one of `from`. Empty unless they are the same, or both are known lengths.
std::optional<double> unit_ratio(const std::string& from, const std::string& to);
/// To so many significant digits.
double rounded(double number, int digits);
/// length × ratio, without the digits that only rounding has added.
double converted(double length, double ratio);

/// JSON for what a format has no place for: how the spacing is known, the unit and the orientation.
/// To fit in `most_bytes`, it leaves out a map's coordinate system.
std::string calibration_notes(const Calibration& calibration, std::size_t most_bytes = std::string::npos);
/// Adds them to what the format itself holds. That wins, as another program may have changed it.
void apply_notes(std::string_view notes, Calibration& calibration);
/// For a format that has few units and one anatomical space: what it holds, turned back into those of the notes.
Calibration calibration_from(Orientation world, const std::string& unit, int rank, std::string_view notes);
/// For a format that always has a unit: whether the notes say that these lengths are in none of its kind.
bool notes_deny_unit(std::string_view notes, const Spacing& lengths);

/// The number with the fewest digits that gives this float when it is multiplied by `factor` and rounded.
double shortest_for(float stored, double factor = 1);

}  // namespace tessella::detail
