#pragma once

#include <nlohmann/json.hpp>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/stream/files.hpp"

// The groups and arrays of Zarr 2 and 3, and the images of OME-Zarr 0.1 to 0.5 among them.
namespace tessella::detail::zarr {

using Json = nlohmann::json;

struct Node {
  explicit Node(Path given);

  /// One of OME's multiscales, or null.
  const Json* image(std::size_t number = 0) const;
  /// Empty where it has none.
  std::vector<std::string> axis_names() const;

  Path folder;
  int version = 3;
  bool is_array = false;
  Json metadata;
  Json attributes = Json::object();
};

/// The paths from a group to its images and its other arrays, without those that hold coordinates.
std::vector<std::string> datasets_in(const Path& folder);

/// Runs `work`, and refuses metadata that lacks a key or has one of another type.
template <class Work>
decltype(auto) with_metadata(const Work& work) {
  try {
    return work();
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail("has damaged metadata: ", cause.substr(cause.find(' ') + 1, 200));
  }
}

}  // namespace tessella::detail::zarr
