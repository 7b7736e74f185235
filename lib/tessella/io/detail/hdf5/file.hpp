#pragma once

#include <array>
#include <map>
#include <utility>

#include "tessella/io/detail/format.hpp"

// The part of HDF5 that tessella uses, with owners and exceptions. Paths count from the file's root.

namespace tessella::detail {

/// Owns one of HDF5's identifiers.
class Hdf5Handle {
 public:
  /// Throws if the identifier tells of a failure.
  Hdf5Handle(std::int64_t id, bool writing);
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(std::exchange(other.id_, -1)), writing_(other.writing_) {}
  ~Hdf5Handle();

  operator std::int64_t() const { return id_; }
  /// Another identifier, or the status of a call, from work on this object.
  Hdf5Handle own(std::int64_t id) const { return {id, writing_}; }
  void check(std::int64_t status) const;
  /// Unlike the destructor, this reports what could not be written.
  void close();

 private:
  std::int64_t id_;
  bool writing_;
};

/// Where an array's cells lie in a dataset.
struct DatasetPart {
  std::vector<int> axes;         ///< those of the three that the dataset has
  std::optional<Index> frame{};  ///< on an axis before them
  /// For reading: the index on each other axis of the dataset, by that axis's place.
  std::map<std::size_t, Index> picks{};

  static DatasetPart of_rank(int rank);
};

class Hdf5Dataset {
 public:
  explicit Hdf5Dataset(Hdf5Handle dataset) : dataset_(std::move(dataset)) {}

  std::vector<std::uint64_t> lengths() const;
  bool holds_numbers() const;
  /// Throws unless a field can hold its cells.
  Type type() const;
  /// The files that hold its cells. HDF5 reads zeros where one is missing or short; this throws.
  std::vector<Path> sources(int depth = 0) const;
  void read(Transfer& to, const DatasetPart& part) const;
  /// A dataset of frames grows as needed.
  void write(Transfer& from, const DatasetPart& part) const;
  /// Allocates the storage of a dataset that is not compressed, and returns the offset of its cells in the file.
  std::uint64_t reserve() const;
  /// The same for one frame, with an offset for each of its `frame_runs`.
  std::vector<std::uint64_t> reserve_frame(const Index3& shape, const DatasetPart& part) const;
  void copy_from(const Hdf5Dataset& other, const Index3& shape, const DatasetPart& part) const;
  /// For a list that can grow: replaces all from `first` on.
  void write_tail(Index first, Type type, const void* cells, Index count) const;
  /// A part of a list.
  void read_run(Index first, Type type, void* cells, Index count) const;

 private:
  /// Pieces of some MiB that cut no chunk which HDF5 would take whole.
  Tiles<3> pieces(const Box3& box, const DatasetPart& part) const;
  void move_cells(const Array& piece, const DatasetPart& part, bool writes) const;

  Hdf5Handle dataset_;
};

class Hdf5File {
 public:
  enum class Mode { read, create, change };
  Hdf5File(const Path& path, Mode mode);

  /// After the last write, once no dataset is open.
  void close() { file_.close(); }

  bool has(const std::string& path) const;
  bool is_dataset(const std::string& path) const;
  /// With `links`, also the soft and external ones, wherever they lead.
  std::vector<std::string> datasets(bool links = false) const;
  std::vector<std::string> groups() const { return names()[2]; }
  Hdf5Dataset dataset(const std::string& path) const;
  void add_group(const std::string& path) const;
  /// With the groups that it needs.
  Hdf5Dataset add_dataset(const std::string& path, Type type, const Index3& shape, const DatasetPart& part,
                          bool compress) const;

  /// An attribute's numbers; none if there is no such attribute, or it holds no numbers.
  template <class T = double>
  std::vector<T> numbers(const std::string& path, const std::string& name) const;
  void set_numbers(const std::string& path, const std::string& name, const std::vector<double>& values,
                   Type type = Type::float64) const;
  void set_word(const std::string& path, const std::string& name, const std::string& word) const;

  /// For each axis of a dataset, the path of its coordinates, or nothing.
  std::vector<std::string> dimension_scales(const std::string& path) const;

  std::vector<std::string> attributes(const std::string& path) const;
  /// Empty if there is no such attribute, or it is not one string.
  std::string word(const std::string& path, const std::string& name) const;

  /// A dataset of one axis that can grow, which is added if it is missing.
  Hdf5Dataset growing_list(const std::string& path, Type type) const;
  template <class T>
  std::vector<T> list(const std::string& path) const {
    std::vector<T> values(list_length(path));
    read_list(path, type_of<T>(), values.data());
    return values;
  }

 private:
  /// HDF5 prints its errors unless it is told not to. The host program's choice comes back afterwards.
  struct Silence {
    Silence();
    Silence(const Silence&) = delete;
    ~Silence();
    int (*handler)(std::int64_t, void*) = nullptr;
    void* data = nullptr;
  };

  /// Of the datasets, the soft and external links, and the groups.
  std::array<std::vector<std::string>, 3> names() const;
  Hdf5Dataset create_dataset(const std::string& path, Type type, std::int64_t space, std::int64_t creation) const;
  std::size_t list_length(const std::string& path) const;
  void read_list(const std::string& path, Type type, void* cells) const;
  void set_attribute(const std::string& path, const std::string& name, std::int64_t type, std::int64_t space,
                     const void* data) const;

  Silence silence_;
  Hdf5Handle file_;
};

/// A dataset for a field, with its calibration as attributes.
Hdf5Dataset add_hdf5_field(const Hdf5File& file, const std::string& path, const FileInfo& info, const Written& written);

/// For the dataset at `path`, which `add` makes.
PartWriter dataset_in_parts(const std::function<Hdf5Dataset(const Hdf5File&)>& add, const std::string& path,
                            const Index3& shape, const DatasetPart& part, bool compress);
/// A part of a dataset, while no other process has the draft open.
void write_in_turn(const Path& draft, const std::string& path, const DatasetPart& part, Transfer& from);

/// The chunks of an uncompressed dataset of frames. Each is a run of the frame's cells, and as long as HDF5 allows.
Tiles<3> frame_runs(const Index3& shape, Type type);

/// Nothing, if the file does not begin as HDF5.
std::vector<std::string> hdf5_contents(const Path& path);

/// For a program that uses HDF5 only through tessella, before it does. HDF5 1.10 crashes at exit if it tries again to
/// close a file that a full disk has broken.
void skip_hdf5_exit_handler();

}  // namespace tessella::detail
