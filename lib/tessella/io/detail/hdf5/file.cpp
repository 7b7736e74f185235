#include "tessella/io/detail/hdf5/file.hpp"

#include <fcntl.h>
#include <hdf5.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

static_assert(std::is_same_v<hid_t, std::int64_t>, "tessella needs HDF5 1.10 or later");

constexpr Index chunk_bytes = Index{1} << 20;
constexpr Index piece_bytes = Index{16} << 20;
constexpr const char* being_written = "is being written by another program, which must close it first";

[[noreturn]] void refuse(bool writing) {
  std::string cause = "HDF5 gives no cause";
  H5Ewalk2(
      H5E_DEFAULT, H5E_WALK_UPWARD,
      [](unsigned depth, const H5E_error2_t* error, void* into) -> herr_t {
        if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(into) = error->desc;
        return 0;
      },
      &cause);
  // The system's own words stand among HDF5's addresses and counts.
  constexpr std::string_view mark = "error message = '";
  if (const std::size_t at = cause.find(mark); at != std::string::npos)
    cause = cause.substr(at + mark.size(), cause.find('\'', at + mark.size()) - at - mark.size());
  const auto says = [&](const char* words) { return cause.find(words) != std::string::npos; };
  if (says("already open for write")) fail(being_written, ", or that has crashed; then 'h5clear -s' mends it");
  if (!writing && says("version number"))
    fail("is in a version of the format that is too new for this HDF5 ", H5_VERS_MAJOR, ".", H5_VERS_MINOR,
         ", or damaged: ", cause, "; save it with an earlier libver, or build tessella with a later HDF5");
  fail(writing ? "cannot be written: " : "is cut off or damaged: ", cause);
}

/// A writer holds this lock, and its file may be in any state. We take none for long, as HDF5 would.
bool is_locked(const Path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  return locked;
}

hid_t open_hdf5(const Path& path, Hdf5File::Mode mode) {
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), mode != Hdf5File::Mode::read);
#if H5_VERSION_GE(1, 10, 7) && !(H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
  H5Pset_file_locking(access, false, true);  // parallel file systems often have no locks
#endif
  if (mode == Hdf5File::Mode::read) {
    const InputFile readable(path);
    if (is_locked(path)) fail(being_written);
    if (readable.size() == 0) fail("is empty");
    if (readable.peek(0, 3) == "CDF")
      fail("is a classic netCDF file, but tessella reads netCDF-4; convert it with 'nccopy -k nc4'");
    if (H5Fis_hdf5(path.c_str()) == 0) fail("is not an HDF5 file: it does not begin as one");
  }
  const hid_t file = mode == Hdf5File::Mode::create
                         ? H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)
                         : H5Fopen(path.c_str(), mode == Hdf5File::Mode::read ? H5F_ACC_RDONLY : H5F_ACC_RDWR, access);
  if (file < 0) refuse(mode != Hdf5File::Mode::read);
  return file;
}

/// A new identifier. bool is an enumeration, as h5py has it.
hid_t memory_type(Type type) {
  const std::array natives{H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  if (type != Type::boolean) return H5Tcopy(natives.at(static_cast<int>(type) - static_cast<int>(Type::int8)));
  const hid_t flags = H5Tenum_create(H5T_NATIVE_INT8);
  for (const std::int8_t value : {0, 1}) H5Tenum_insert(flags, value == 0 ? "FALSE" : "TRUE", &value);
  return flags;
}

std::vector<hsize_t> in_dataset(const Index3& values, const DatasetPart& part, Index for_frames,
                                std::optional<Index> for_picks = {}) {
  std::vector<hsize_t> result;
  if (part.frame) result.push_back(for_frames);
  for (const int axis : part.axes) result.push_back(values[axis]);
  for (const auto& [place, index] : part.picks)
    result.insert(result.begin() + static_cast<Index>(place), for_picks.value_or(index));
  return result;
}

hid_t simple_space(const std::vector<hsize_t>& lengths, const hsize_t* most = nullptr) {
  return H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), most);
}

}  // namespace

Hdf5Handle::Hdf5Handle(std::int64_t id, bool writing) : id_(id), writing_(writing) { check(id); }

Hdf5Handle::~Hdf5Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Hdf5Handle::check(std::int64_t status) const {
  if (status < 0) refuse(writing_);
}

void Hdf5Handle::close() { check(H5Idec_ref(std::exchange(id_, -1))); }

DatasetPart DatasetPart::of_rank(int rank) {
  DatasetPart part;
  for (int axis = 3 - rank; axis < 3; ++axis) part.axes.push_back(axis);
  return part;
}

std::vector<std::uint64_t> Hdf5Dataset::lengths() const {
  std::array<hsize_t, H5S_MAX_RANK> lengths{};
  const int rank = H5Sget_simple_extent_dims(dataset_.own(H5Dget_space(dataset_)), lengths.data(), nullptr);
  dataset_.check(rank);
  return {lengths.begin(), lengths.begin() + rank};
}

bool Hdf5Dataset::holds_numbers() const {
  const H5T_class_t kind = H5Tget_class(dataset_.own(H5Dget_type(dataset_)));
  return kind == H5T_INTEGER || kind == H5T_FLOAT;
}

Type Hdf5Dataset::type() const {
  const Hdf5Handle creation = dataset_.own(H5Dget_create_plist(dataset_));
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0)
      fail("uses the filter ", in_quotes(name.data()), " (", filter,
           "), which this HDF5 lacks; name its plugin's folder in HDF5_PLUGIN_PATH, or save the file with gzip");
  }
  const Hdf5Handle stored = dataset_.own(H5Dget_type(dataset_));
  const H5T_class_t kind = H5Tget_class(stored);
  const std::size_t size = H5Tget_size(stored);
  if (kind == H5T_FLOAT && size <= 8) return size <= 4 ? Type::float32 : Type::float64;
  if (kind == H5T_ENUM && H5Tequal(stored, dataset_.own(memory_type(Type::boolean))) > 0) return Type::boolean;
  if (kind == H5T_BITFIELD && size == 1) return Type::boolean;  // as PyTables writes it
  if ((kind != H5T_INTEGER && kind != H5T_ENUM) || size > 8)
    fail(
        "holds text, records or long floats there, but a field holds bool, integers of up to 64 bits, float32 or "
        "float64");
  return type_named(text(H5Tget_sign(stored) == H5T_SGN_NONE ? "uint" : "int", 8 * std::bit_ceil(size)))
      .value_or(Type::int64);
}

Tiles<3> Hdf5Dataset::pieces(const Box3& box, const DatasetPart& part) const {
  const Hdf5Handle creation = dataset_.own(H5Dget_create_plist(dataset_));
  Index3 piece{1, 1, 1};
  if (std::array<hsize_t, H5S_MAX_RANK> chunk{}; H5Pget_layout(creation) == H5D_CHUNKED) {
    dataset_.check(H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()));
    constexpr Index none = 3;
    const auto axes = in_dataset({0, 1, 2}, part, none, none);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (const auto axis = static_cast<int>(axes[i]); axis != none)
        piece[axis] = std::clamp<Index>(static_cast<Index>(chunk[i]), 1, box.extent(axis));
    }
  }
  if (H5Pget_nfilters(creation) == 0 && volume(piece) * size_of(type()) > piece_bytes) piece = {1, 1, 1};
  for (int axis = 2; axis >= 0; --axis)
    piece[axis] =
        lesser(box.extent(axis), piece[axis] * greater<Index>(1, piece_bytes / size_of(type()) / volume(piece)));
  return {box, piece};
}

void Hdf5Dataset::move_cells(const Array& piece, const DatasetPart& part, bool writes) const {
  if (const auto now = lengths(); writes && part.frame && now[0] <= static_cast<std::uint64_t>(*part.frame)) {
    std::vector<hsize_t> grown(now.begin(), now.end());
    grown[0] = *part.frame + 1;
    dataset_.check(H5Dset_extent(dataset_, grown.data()));
  }
  const auto counts = in_dataset(piece.box.extents(), part, 1, 1);
  const Hdf5Handle there = dataset_.own(H5Dget_space(dataset_));
  const Hdf5Handle here = dataset_.own(simple_space(counts));
  const bool bits = H5Tget_class(dataset_.own(H5Dget_type(dataset_))) == H5T_BITFIELD;
  const Hdf5Handle cells =
      dataset_.own(bits ? H5Tcopy(H5T_NATIVE_B8) : memory_type(piece.type == Type::boolean ? type() : piece.type));
  dataset_.check(H5Sselect_hyperslab(there, H5S_SELECT_SET,
                                     in_dataset(piece.box.begin, part, part.frame.value_or(0)).data(), nullptr,
                                     counts.data(), nullptr));
  dataset_.check(writes ? H5Dwrite(dataset_, cells, here, there, H5P_DEFAULT, piece.data)
                        : H5Dread(dataset_, cells, here, there, H5P_DEFAULT, piece.data));
}

void Hdf5Dataset::read(Transfer& to, const DatasetPart& part) const {
  const Type stored = type();
  for (const Box3 box : pieces(to.array().box, part)) {
    to.put(box, stored, {}, [&](const Array& piece) {
      move_cells(piece, part, false);
      settle_cells(piece, is_big_machine);
    });
  }
}

void Hdf5Dataset::write(Transfer& from, const DatasetPart& part) const {
  for (const Box3 box : pieces(from.array().box, part)) move_cells(from.get(box), part, true);
  dataset_.check(H5Dflush(dataset_));  // closing would, but could not report a failure
}

std::uint64_t Hdf5Dataset::reserve() const {
  // HDF5 allocates the storage at the first write.
  const DatasetPart part = DatasetPart::of_rank(static_cast<int>(lengths().size()));
  std::uint64_t zero = 0;
  move_cells(packed_array(&zero, type(), 3, no_reach), part, true);
  dataset_.check(H5Dflush(dataset_));
  const haddr_t offset = H5Dget_offset(dataset_);
  dataset_.check(offset == HADDR_UNDEF ? -1 : 0);
  return offset;
}

Tiles<3> frame_runs(const Index3& shape, Type type) {
  return {{{}, shape}, row_tile(shape, {}, 1, (Index{1} << 31) / size_of(type))};
}

std::vector<std::uint64_t> Hdf5Dataset::reserve_frame(const Index3& shape, const DatasetPart& part) const {
  std::vector<std::uint64_t> offsets;
  for (const Box3 run : frame_runs(shape, type())) {
    std::uint64_t zero = 0;
    move_cells(packed_array(&zero, type(), 3, shifted(no_reach, run.begin)), part, true);
    dataset_.check(H5Dflush(dataset_));
    haddr_t offset = HADDR_UNDEF;
    unsigned filters = 0;
    hsize_t bytes = 0;
    const auto corner = in_dataset(run.begin, part, part.frame.value_or(0));
    dataset_.check(H5Dget_chunk_info_by_coord(dataset_, corner.data(), &filters, &offset, &bytes));
    dataset_.check(offset == HADDR_UNDEF ? -1 : 0);
    offsets.push_back(offset);
  }
  return offsets;
}

void Hdf5Dataset::copy_from(const Hdf5Dataset& other, const Index3& shape, const DatasetPart& part) const {
  std::vector<std::byte> buffer;
  for (const Box3 box : pieces({{}, shape}, part)) {
    buffer.resize(box.size() * size_of(type()));
    const Array piece = packed_array(buffer.data(), type(), 3, box);
    other.move_cells(piece, part, false);
    move_cells(piece, part, true);
  }
}

void Hdf5Dataset::write_tail(Index first, Type type, const void* cells, Index count) const {
  const hsize_t length = first + count;
  dataset_.check(H5Dset_extent(dataset_, &length));
  const Box3 box{{0, 0, first}, {1, 1, first + count}};
  if (count > 0) move_cells(packed_array(const_cast<void*>(cells), type, 1, box), DatasetPart::of_rank(1), true);
  dataset_.check(H5Dflush(dataset_));
}

void Hdf5Dataset::read_run(Index first, Type type, void* cells, Index count) const {
  if (lengths().size() != 1) fail("is damaged: one of its lists has several axes");
  move_cells(packed_array(cells, type, 1, {{0, 0, first}, {1, 1, first + count}}), DatasetPart::of_rank(1), false);
}

Hdf5File::Silence::Silence() {
  H5Eget_auto2(H5E_DEFAULT, &handler, &data);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5File::Silence::~Silence() { H5Eset_auto2(H5E_DEFAULT, handler, data); }

Hdf5File::Hdf5File(const Path& path, Mode mode) : file_(open_hdf5(path, mode), mode != Mode::read) {}

bool Hdf5File::has(const std::string& path) const { return H5Lexists(file_, path.c_str(), H5P_DEFAULT) > 0; }

bool Hdf5File::is_dataset(const std::string& path) const {
  const hid_t object = H5Oopen(file_, path.c_str(), H5P_DEFAULT);
  return object >= 0 && H5Iget_type(file_.own(object)) == H5I_DATASET;
}

std::array<std::vector<std::string>, 3> Hdf5File::names() const {
  std::array<std::vector<std::string>, 3> paths;
  const auto add = [](hid_t root, const char* path, const H5L_info_t* link, void* into) -> herr_t {
    const hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(root, path, H5P_DEFAULT) : 0;
    if (object < 0) return -1;
    const int kind = object == 0 ? 1 : (H5Iget_type(object) == H5I_DATASET ? 0 : 2);
    static_cast<std::vector<std::string>*>(into)[kind].emplace_back(path);
    return object == 0 ? 0 : H5Oclose(object);
  };
  file_.check(H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, add, paths.data()));
  return paths;
}

std::vector<std::string> Hdf5File::datasets(bool links) const {
  auto paths = names();
  if (links) paths[0].insert(paths[0].end(), paths[1].begin(), paths[1].end());
  return paths[0];
}

Hdf5Dataset Hdf5File::dataset(const std::string& path) const {
  const Hdf5Handle access = file_.own(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_efile_prefix(access, "${ORIGIN}");  // external cells lie beside the file, not in the current folder
  return Hdf5Dataset(file_.own(H5Dopen2(file_, path.c_str(), access)));
}

void Hdf5File::add_group(const std::string& path) const {
  file_.own(H5Gcreate2(file_, path.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

Hdf5Dataset Hdf5File::add_dataset(const std::string& path, Type type, const Index3& shape, const DatasetPart& part,
                                  bool compress) const {
  const Hdf5Handle creation = file_.own(H5Pcreate(H5P_DATASET_CREATE));
  if (compress || part.frame) {
    const auto chunk = in_dataset(
        compress ? row_tile(shape, {}, 1, chunk_bytes / size_of(type)) : frame_runs(shape, type).shape(), part, 1);
    if (!compress) file_.check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));  // or it holds a chunk in memory
    file_.check(H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  }
  if (compress) {
    file_.check(H5Pset_shuffle(creation));
    file_.check(H5Pset_deflate(creation, compression_level));
  }
  auto most = in_dataset(shape, part, 0);
  if (part.frame) most[0] = H5S_UNLIMITED;
  return create_dataset(path, type, file_.own(simple_space(in_dataset(shape, part, 0), most.data())), creation);
}

Hdf5Dataset Hdf5File::create_dataset(const std::string& path, Type type, hid_t space, hid_t creation) const {
  const Hdf5Handle links = file_.own(H5Pcreate(H5P_LINK_CREATE));
  file_.check(H5Pset_create_intermediate_group(links, 1));
  file_.check(H5Pset_obj_track_times(creation, false));  // equal cells make equal files
  return Hdf5Dataset(
      file_.own(H5Dcreate2(file_, path.c_str(), file_.own(memory_type(type)), space, links, creation, H5P_DEFAULT)));
}

template <class T>
std::vector<T> Hdf5File::numbers(const std::string& path, const std::string& name) const {
  if (H5Aexists_by_name(file_, path.c_str(), name.c_str(), H5P_DEFAULT) <= 0) return {};
  const Hdf5Handle attribute = file_.own(H5Aopen_by_name(file_, path.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  const hssize_t count = H5Sget_simple_extent_npoints(file_.own(H5Aget_space(attribute)));
  if (count <= 0 || count > 1024) return {};
  std::vector<T> values(count);
  const hid_t type = std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE : H5T_NATIVE_LDOUBLE;
  return H5Aread(attribute, type, values.data()) >= 0 ? values : std::vector<T>();
}
template std::vector<double> Hdf5File::numbers(const std::string&, const std::string&) const;
template std::vector<long double> Hdf5File::numbers(const std::string&, const std::string&) const;

void Hdf5File::set_attribute(const std::string& path, const std::string& name, hid_t type, hid_t space,
                             const void* data) const {
  if (H5Aexists_by_name(file_, path.c_str(), name.c_str(), H5P_DEFAULT) > 0)
    file_.check(H5Adelete_by_name(file_, path.c_str(), name.c_str(), H5P_DEFAULT));
  const Hdf5Handle attribute = file_.own(
      H5Acreate_by_name(file_, path.c_str(), name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  file_.check(H5Awrite(attribute, H5Tget_class(type) == H5T_STRING ? type : H5T_NATIVE_DOUBLE, data));
}

void Hdf5File::set_numbers(const std::string& path, const std::string& name, const std::vector<double>& values,
                           Type type) const {
  const bool scalar = values.size() == 1 && !is_float(type);
  set_attribute(path, name, file_.own(memory_type(type)),
                file_.own(scalar ? H5Screate(H5S_SCALAR) : simple_space({values.size()})), values.data());
}

void Hdf5File::set_word(const std::string& path, const std::string& name, const std::string& word) const {
  const Hdf5Handle type = file_.own(H5Tcopy(H5T_C_S1));
  file_.check(H5Tset_size(type, word.size()));
  file_.check(H5Tset_strpad(type, H5T_STR_NULLPAD));
  set_attribute(path, name, type, file_.own(H5Screate(H5S_SCALAR)), word.data());
}

std::vector<std::string> Hdf5File::attributes(const std::string& path) const {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* into) -> herr_t {
    static_cast<std::vector<std::string>*>(into)->emplace_back(name);
    return 0;
  };
  file_.check(
      H5Aiterate_by_name(file_, path.c_str(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names, H5P_DEFAULT));
  return names;
}

std::string Hdf5File::word(const std::string& path, const std::string& name) const {
  if (H5Aexists_by_name(file_, path.c_str(), name.c_str(), H5P_DEFAULT) <= 0) return {};
  const Hdf5Handle attribute = file_.own(H5Aopen_by_name(file_, path.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  const Hdf5Handle type = file_.own(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(file_.own(H5Aget_space(attribute))) != 1)
    return {};
  if (H5Tis_variable_str(type) > 0) {
    char* letters = nullptr;
    file_.check(H5Aread(attribute, type, static_cast<void*>(&letters)));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(letters, H5free_memory);
    return letters != nullptr ? letters : "";
  }
  std::string letters(H5Tget_size(type), '\0');
  file_.check(H5Aread(attribute, type, letters.data()));
  return letters.substr(0, letters.find('\0'));
}

Hdf5Dataset Hdf5File::growing_list(const std::string& path, Type type) const {
  if (is_dataset(path)) return dataset(path);
  const hsize_t chunk = 2048 / size_of(type);
  const hsize_t most = H5S_UNLIMITED;
  const Hdf5Handle creation = file_.own(H5Pcreate(H5P_DATASET_CREATE));
  file_.check(H5Pset_chunk(creation, 1, &chunk));
  return create_dataset(path, type, file_.own(simple_space({0}, &most)), creation);
}

std::size_t Hdf5File::list_length(const std::string& path) const {
  const auto lengths = dataset(path).lengths();
  if (lengths.size() != 1) fail("is damaged: ", in_quotes(path), " is no list");
  require_host_memory(8 * static_cast<double>(lengths[0]));
  return lengths[0];
}

void Hdf5File::read_list(const std::string& path, Type type, void* cells) const {
  file_.check(H5Dread(file_.own(H5Dopen2(file_, path.c_str(), H5P_DEFAULT)), file_.own(memory_type(type)), H5S_ALL,
                      H5S_ALL, H5P_DEFAULT, cells));
}

std::vector<std::string> hdf5_contents(const Path& path) {
  if (format_by_signature(path) != "hdf5") return {};
  return Hdf5File(path, Hdf5File::Mode::read).datasets(true);
}

void skip_hdf5_exit_handler() { H5dont_atexit(); }

}  // namespace tessella::detail
