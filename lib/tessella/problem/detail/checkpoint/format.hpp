#pragma once

#include <nlohmann/json.hpp>

#include "tessella/io/detail/hdf5/file.hpp"
#include "tessella/problem/detail/checkpoint/identity.hpp"

// A checkpoint is an HDF5 file.
//
//   the attribute tessella_checkpoint   the format's version
//   the attribute tessella_run          the run's mark
//   /finished                           one byte, which is 1 once the run has ended
//   /fields/NAME                        a dataset for each field
//   /passes, /records/NAME, /tables/NAME   the words of history.hpp
//   /state                              everything else, as JSON
//
// Version 1 has only the version, /fields and /state, which holds the results too.
namespace tessella::detail {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Clock, time, end, before, dt, since, steps)
}  // namespace tessella::detail

namespace tessella::detail::checkpoint {

using Json = nlohmann::json;

inline constexpr int format_version = 2;
inline constexpr const char* version_key = "tessella_checkpoint";
inline constexpr const char* run_key = "tessella_run";

[[noreturn]] void damaged(const std::string& what);

/// JSON holds only valid UTF-8, and a file's name may be any bytes.
std::string ascii(const std::string& bytes);
std::string bytes_of(const std::string& plain);
/// Numbers that may be infinite, NaN or wider than a double are strings.
long double number_from(const Json& json);

Json field_json(const std::string& name, const FieldInfo& info);
FieldInfo field_from(const Json& json, const FileInfo& cells, const Model& model);

/// Gives the fields of version 1 what that did not hold, and what the problem has stated since.
void complete_version_1_fields(const Identity& then, const Identity& now, const Trace& trace, int position,
                               std::vector<std::pair<std::string, FieldInfo>>& fields);
/// Reads the results of version 1. Returns the number of the pass that was making results, if one was.
Index read_version_1_results(const Json& state, Passes& passes, std::vector<Scalar>& results);

}  // namespace tessella::detail::checkpoint
