#pragma once
#include <string>
#include <vector>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

// The measurements behind `tessella bench`. All times are medians of fenced runs on resident data, in seconds.
namespace tessella::app {

struct Bench {
  detail::Space space;
  detail::Layout layout;
  Index side;  ///< of the volumes
  detail::Type real;
  bool times_plain;  ///< and the portable kernels
  bool is_portable = false;
  int cuts = 1;  ///< of each axis, to time one rank's work without the others
};

inline constexpr Index reference_outputs = Index{1} << 20;
inline constexpr Index reference_taps = Index{1} << 14;

struct Timing {
  double seconds = 0;
  std::string algorithm{};
};

/// A step of a problem with these fields, both in YAML. With `batch` above 1, that many run between two fences,
/// and with `blocks` they may be blocked in time.
Timing time_step(const Bench& bench, const std::string& fields, const std::string& step, int batch = 1,
                 bool blocks = false, const std::vector<std::string>& before = {}, const std::string& definitions = {});

/// A lattice Boltzmann step with bounce-back, on the fields `solid` and `f0` to `f18`.
std::string d3q19_step();
/// Those with which a person writes the same on the field with components `f`.
std::string d3q19_definitions();
inline constexpr int d3q19_velocities = 19;

/// One scheme on volumes of the bench's type, written twice.
struct Equation {
  std::string name;
  int arrays;  ///< that a time step must read or write
  std::string fields;
  std::string definitions;
  std::string step;           ///< for all time steps
  std::string by_hand;        ///< the steps of one time step, with no definition, evolve or face that varies
  std::string hand_fields{};  ///< of those steps, if they need others
  int time_steps = 4;
};
std::vector<Equation> equations(const Bench& bench);

/// Calls of the library's templates, on volumes of the bench's type; the copy and the reference dilation on float32.
enum class Call {
  copy,
  transform,
  for_each,
  for_each_wide,
  change_layout,
  seven_point,
  gray_scott,
  reference_dilation
};
Timing time_call(const Bench& bench, Call call);

/// The loops that a Kokkos user would write first, with the default policy.
enum class Plain { deep_copy, add_one, increment, permute, seven_point, reference_dilation };
double time_plain(const Bench& bench, Plain kernel);
/// The greatest cell under the offsets, for float32 or uint8. A slow one is timed on its first planes, and scaled.
double time_plain_window(const Bench& bench, detail::Type type, const detail::Index3& shape,
                         const std::vector<detail::Index3>& offsets);

/// max(best, a + b) for each second, from registers, in float32 or int16.
double max_plus_rate(const detail::Space& space, detail::Type type);
double max_plus_rate_on_device(const detail::Space& space, detail::Type type);

struct KernelRow {
  std::string name;
  Timing timing;
  double ceiling_seconds;
  double plain_seconds;  ///< 0 if there is no plain kernel
  double portable_seconds = 0;
};
struct KernelTable {
  double copy_seconds;
  double copy_bytes_per_second;
  double float32_taps_per_second;
  double int16_taps_per_second;
  std::vector<KernelRow> rows;
};
/// The rows whose name holds one of `only`, or all.
KernelTable kernel_table(const Bench& bench, const std::vector<std::string>& only);

struct LaunchRow {
  std::string group;
  std::string name;
  double bytes_per_second;
};
std::vector<LaunchRow> launch_table(const Bench& bench);

}  // namespace tessella::app
