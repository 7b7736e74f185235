#include "tessella/io/detail/zarr/node.hpp"

#include <algorithm>

#include "tessella/io/detail/zarr/store.hpp"

namespace tessella::detail::zarr {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_metadata_bytes = 64 << 20;
constexpr int deepest_json = 64;

/// Python writes NaN and Infinity without quotes. Throws if the nesting would overflow the stack.
std::string as_strict_json(std::string_view given) {
  std::string strict;
  int depth = 0;
  for (std::size_t at = 0; at < given.size();) {
    std::size_t end = at + 1;
    while (given[at] == '"' && end < given.size() && given[end] != '"') end += given[end] == '\\' ? 2 : 1;
    std::string_view token = given.substr(at, given[at] == '"' ? end + 1 - at : 1);
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (given.substr(at).starts_with(word)) token = word;
    }
    strict += token.size() > 1 && token[0] != '"' ? text('"', token, '"') : std::string(token);
    depth += token == "[" || token == "{" ? 1 : (token == "]" || token == "}" ? -1 : 0);
    if (depth > deepest_json) fail("nests over ", deepest_json, " levels deep");
    at += token.size();
  }
  return strict;
}

Json json_in(const Path& path) {
  try {
    const InputFile file(path);
    if (file.size() > most_metadata_bytes) fail("is over ", bytes_text(most_metadata_bytes), " long");
    Json json = Json::parse(as_strict_json(file.peek(0, file.size())), nullptr, false);
    if (!json.is_object()) fail("is cut off or damaged: it is no JSON object");
    return json;
  } catch (const Error& error) {
    fail("has a '", path.filename().string(), "' that ", error.what());
  }
}

void add_datasets(const Path& root, const Path& group, std::vector<std::string>& found) {
  std::error_code error;
  for (fs::directory_iterator entry(root / group, error), end; !error && entry != end; entry.increment(error)) {
    if (!is_zarr(entry->path())) continue;
    const Node node(entry->path());
    const Path name = entry->path().filename();
    if (std::error_code ignored; !node.is_array && node.image() == nullptr) {
      if (!entry->is_symlink(ignored)) add_datasets(root, group / name, found);
    } else if (!node.is_array ||
               (node.axis_names() != std::vector{name.string()} && !node.metadata.at("shape").empty())) {
      found.push_back(group / name);
    }
  }
  if (error) fail("cannot be listed: ", error.message());
}

}  // namespace

Node::Node(Path given) : folder(std::move(given)) {
  std::error_code ignored;
  if (fs::exists(folder / "zarr.json", ignored)) {
    metadata = json_in(folder / "zarr.json");
    is_array = metadata.at("node_type") == "array";
    if (metadata.contains("attributes") && metadata["attributes"].is_object()) attributes = metadata["attributes"];
  } else {
    version = 2;
    is_array = fs::exists(folder / ".zarray", ignored);
    metadata = json_in(folder / (is_array ? ".zarray" : ".zgroup"));
    if (fs::exists(folder / ".zattrs", ignored)) attributes = json_in(folder / ".zattrs");
  }
  if (metadata.at("zarr_format") != version)
    fail("has the Zarr version ", metadata["zarr_format"].dump().substr(0, 20), ", but tessella reads 2 and 3");
}

const Json* Node::image(std::size_t number) const {
  const Json& ome = attributes.contains("ome") ? attributes["ome"] : attributes;
  return !is_array && ome.contains("multiscales") && number < ome["multiscales"].size() ? &ome["multiscales"].at(number)
                                                                                        : nullptr;
}

std::vector<std::string> Node::axis_names() const {
  std::vector<std::string> names;
  for (const Json& name :
       version == 3 ? metadata.value("dimension_names", Json()) : attributes.value("_ARRAY_DIMENSIONS", Json()))
    names.push_back(name.is_string() ? name.get<std::string>() : "");
  return names;
}

std::vector<std::string> datasets_in(const Path& folder) {
  std::vector<std::string> found;
  add_datasets(folder, {}, found);
  std::ranges::sort(found);
  return found;
}

}  // namespace tessella::detail::zarr
