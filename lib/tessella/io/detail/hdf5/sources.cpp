#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/hdf5/file.hpp"
#include "tessella/io/detail/words.hpp"

// The other files in which a dataset may keep its cells.
namespace tessella::detail {
namespace {

constexpr int deepest_sources = 16;

template <class Get>
std::string name_from(const Hdf5Handle& owner, const Get& get) {
  std::array<char, 4096> letters{};
  owner.check(get(letters.data(), letters.size() - 1));
  return letters.data();
}

std::string quoted_path(const std::string& name) {
  return in_quotes(name.size() > 60 ? Path(name).filename().string() : name);
}

/// The folders in an environment variable of HDF5's.
std::vector<Path> prefixes(const char* variable, const Path& folder) {
  const char* value = std::getenv(variable);
  std::vector<Path> found;
  for (const std::string_view prefix : words_of(value != nullptr ? value : "", ":"))
    found.push_back(prefix.starts_with("${ORIGIN}") ? folder / text(".", prefix.substr(9)) : Path(prefix));
  return found;
}

void add_external(const Hdf5Handle& creation, const Path& folder, std::uint64_t bytes, std::vector<Path>& files) {
  const std::vector<Path> folders = prefixes("HDF5_EXTFILE_PREFIX", folder);
  for (int i = 0; i < H5Pget_external_count(creation) && bytes > 0; ++i) {
    off_t offset = 0;
    hsize_t size = 0;
    const std::string name = name_from(creation, [&](char* to, std::size_t capacity) {
      return H5Pget_external(creation, i, capacity, to, &offset, &size);
    });
    const FileStamp found = stamp_of(files.emplace_back((folders.empty() ? folder : folders[0]) / name));
    const std::uint64_t part = std::min<std::uint64_t>(size, bytes);
    if (found == FileStamp{}) fail("keeps its cells in ", quoted_path(name), ", which is missing");
    if (found.size < offset + part)
      fail("keeps its cells in ", quoted_path(name), ", which is cut off: it has ", found.size, " bytes of ",
           offset + part);
    bytes -= part;
  }
}

/// Where HDF5 will find it.
Path virtual_source(const Path& name, const Path& own) {
  const Path relative = name.is_absolute() ? name.filename() : name;
  std::vector<Path> places = prefixes("HDF5_VDS_PREFIX", own.parent_path());
  for (Path& place : places) place /= relative;
  if (name.is_absolute()) places.insert(places.begin(), name);
  places.insert(places.end(), {own.parent_path() / relative, relative, followed(own).parent_path() / relative});
  for (const Path& place : places) {
    if (stamp_of(place) != FileStamp{}) return place;
  }
  fail("is missing");
}

/// Whether a source of these lengths has all the cells that are taken from it.
bool covers(const std::vector<std::uint64_t>& lengths, const Hdf5Handle& taken, const Hdf5Handle& filled) {
  if (H5Sget_select_type(taken) == H5S_SEL_ALL) {
    double cells = 1;
    for (const std::uint64_t length : lengths) cells *= static_cast<double>(length);
    return cells >= static_cast<double>(H5Sget_select_npoints(filled));
  }
  std::array<hsize_t, H5S_MAX_RANK> first{}, last{};
  if (H5Sget_select_bounds(taken, first.data(), last.data()) < 0) return true;
  return std::equal(lengths.begin(), lengths.end(), last.begin(),
                    [](std::uint64_t length, hsize_t index) { return index < length || index >= H5S_UNLIMITED - 1; });
}

void add_virtual(const Hdf5Handle& dataset, const Hdf5Handle& creation, const Path& own, int depth,
                 std::vector<Path>& files) {
  std::size_t count = 0;
  creation.check(H5Pget_virtual_count(creation, &count));
  std::map<std::pair<std::string, std::string>, std::vector<std::uint64_t>> seen;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = name_from(creation, std::bind_front(H5Pget_virtual_filename, hid_t{creation}, i));
    const std::string path = name_from(creation, std::bind_front(H5Pget_virtual_dsetname, hid_t{creation}, i));
    if ((name + path).find('%') != std::string::npos) continue;  // a pattern, which takes as many as there are
    try {
      const auto [source, added] = seen.try_emplace({name, path});
      if (added) {
        // HDF5 opens no file twice under different settings, and a link may have opened this one.
        std::optional<Hdf5File> file;
        if (name != ".") file.emplace(files.emplace_back(virtual_source(name, own)), Hdf5File::Mode::read);
        if (file && !file->is_dataset(path))
          fail("lacks the dataset ", in_quotes(path), ", or the file that its link leads to is missing");
        const Hdf5Dataset cells =
            file ? file->dataset(path) : Hdf5Dataset(dataset.own(H5Dopen2(dataset, ("/" + path).c_str(), H5P_DEFAULT)));
        source->second = cells.lengths();
        for (const Path& inner : cells.sources(depth + 1)) files.push_back(inner);
      }
      const hid_t taken = H5Pget_virtual_srcspace(creation, i);
      if (taken >= 0 && !covers(source->second, creation.own(taken), creation.own(H5Pget_virtual_vspace(creation, i))))
        fail("has too few of them in ", in_quotes(path));
    } catch (const Error& error) {
      fail("has a virtual dataset whose cells are in ", quoted_path(name), ", which ", error.what());
    }
  }
}

}  // namespace

std::vector<Path> Hdf5Dataset::sources(int depth) const {
  if (depth > deepest_sources) fail("leads to itself");
  // Behind a link, that is another file than the one that was opened.
  const Path own = name_from(dataset_, std::bind_front(H5Fget_name, hid_t{dataset_}));
  std::vector<Path> files{own};
  const Hdf5Handle creation = dataset_.own(H5Dget_create_plist(dataset_));
  const hssize_t cells = H5Sget_simple_extent_npoints(dataset_.own(H5Dget_space(dataset_)));
  add_external(creation, own.parent_path(), cells * H5Tget_size(dataset_.own(H5Dget_type(dataset_))), files);
  if (H5Pget_layout(creation) == H5D_VIRTUAL) add_virtual(dataset_, creation, own, depth, files);
  return files;
}

}  // namespace tessella::detail
