#include "tessella/io/detail/hdf5/vtk_series.hpp"

#include <algorithm>
#include <numeric>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/hdf5/vtkhdf.hpp"
#include "tessella/io/detail/stream/run_mark.hpp"

namespace tessella::detail {
namespace {

using namespace vtk;
using Mode = Hdf5File::Mode;

void set_times(const Hdf5File& file, std::span<const Written> arrays, Index first, const std::vector<double>& added) {
  std::vector<std::int64_t> offsets(added.size());
  std::iota(offsets.begin(), offsets.end(), first);
  file.growing_list(times, Type::float64).write_tail(first, Type::float64, added.data(), std::ssize(added));
  for (const Written& array : arrays) {
    file.growing_list(steps + "/PointDataOffsets/" + array.name, Type::int64)
        .write_tail(first, Type::int64, offsets.data(), std::ssize(added));
  }
  file.set_numbers(steps, "NSteps", {static_cast<double>(first + std::ssize(added))}, Type::int64);
}

void require_run(const Hdf5File& file, const std::string& run) {
  if (!file.has(root) || !file.has(steps) || !is_own(file.word(root, "tessella_run"), run))
    fail(
        "has been written by another run meanwhile, and a series holds one run's frames; move it away, or write "
        "elsewhere");
}

/// Copies the steps from `first` to `end` that the series at `path` has, and returns their times.
std::vector<double> catch_up(const Hdf5Dataset& to, const Path& path, const std::string& run, const Index3& shape,
                             const std::string& name, Index first, Index end) {
  if (std::error_code ignored; end == 0 || !exists(path, ignored)) return {};
  const Hdf5File old(path, Mode::read);
  require_run(old, run);
  const auto frame_shape = [](const Hdf5Dataset& dataset) {
    const auto lengths = dataset.lengths();
    return std::vector(lengths.begin() + (lengths.empty() ? 0 : 1), lengths.end());
  };
  if (!old.is_dataset(points + name) || old.dataset(points + name).type() != to.type() ||
      frame_shape(old.dataset(points + name)) != frame_shape(to))
    fail("cannot take '", name, "' as its next time step: a series keeps its fields, their shape and their types");
  const auto held = old.dataset(times).lengths();
  std::vector<double> copied(std::clamp<Index>(held.empty() ? 0 : static_cast<Index>(held[0]), first, end) - first);
  if (!copied.empty()) old.dataset(times).read_run(first, Type::float64, copied.data(), std::ssize(copied));
  for (Index frame = first; frame < first + std::ssize(copied); ++frame)
    to.copy_from(old.dataset(points + name), shape, part_of(shape, frame));
  return copied;
}

void write_runs(const Path& draft, const Tiles<3>& runs, std::span<const std::uint64_t> offsets, Transfer& from) {
  for (Index number = 0; number < runs.size(); ++number) {
    const Box3 box = intersection(runs[number], from.array().box);
    if (box.empty()) continue;
    Transfer part = from.moved(box, Index3{} - runs[number].begin);
    write_plain_part(runs.shape(), draft, offsets[number], part);
  }
}

}  // namespace

std::vector<std::uint64_t> VtkSeries::prepare(OutputFile& output, const std::string& run, Index kept, double time,
                                              std::span<const Array> blocks) {
  const Index3& shape = grid_.shape();
  const std::optional<Index> behind = file_.resume(output);
  const Index first = behind && *behind < kept && stamp_of(output.path()) != FileStamp{} ? *behind : 0;
  Hdf5File file(output.draft(), first > 0 ? Mode::change : Mode::create);
  std::vector<double> added;
  std::vector<std::uint64_t> places(1);
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const Written& array = arrays_[i];
    const Hdf5Dataset frames = first > 0 ? file.dataset(points + array.name)
                                         : add_array(file, {blocks[i].type, blocks[i].rank, shape}, array, 0);
    added = catch_up(frames, output.path(), run, shape, array.name, first, kept);
    if (!added.empty() && !(time > added.back()))
      fail("is a series, whose times must rise, but ", time, " follows ", added.back());
    places[0] = first + added.size();
    const DatasetPart frame = part_of(shape, first + std::ssize(added));
    if (grid_.comm().alone()) {
      Transfer whole(grid_.space(), blocks[i]);
      frames.write(whole, frame);
    } else if (!array.compress) {
      std::ranges::copy(frames.reserve_frame(shape, frame), std::back_inserter(places));
    }
  }
  added.push_back(time);
  set_times(file, arrays_, first, added);
  if (first == 0) file.set_word(root, "tessella_run", run);
  file.close();
  return places;
}

void VtkSeries::write_frame(const Path& draft, std::span<const std::uint64_t> places,
                            std::span<const Array> blocks) const {
  const DatasetPart frame = part_of(grid_.shape(), static_cast<Index>(places[0]));
  std::span<const std::uint64_t> offsets = places.subspan(1);
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const Written& array = arrays_[i];
    const Tiles<3> runs = frame_runs(grid_.shape(), blocks[i].type);
    const auto write = [&](Transfer& from) {
      array.compress ? write_in_turn(draft, points + array.name, frame, from) : write_runs(draft, runs, offsets, from);
    };
    write_in_parts(grid_, blocks[i], write, grid_.comm().any(array.compress || needs_writers_in_turn(draft)));
    if (!array.compress) offsets = offsets.subspan(runs.size());
  }
}

Index VtkSeries::append(const Path& path, const std::string& run, Index kept, double time,
                        std::span<const Array> blocks) {
  const FileStamp before = stamp_of(path);
  Index count = 0;
  const auto write = [&](const Path& draft, const std::vector<std::uint64_t>& places) {
    count = static_cast<Index>(places[0]) + 1;
    if (!grid_.comm().alone()) write_frame(draft, places, blocks);
  };
  const auto commit = [&](OutputFile& output) {
    // Two runs that replace the file in turn would each find only their own at the start of a write.
    output.flush();
    if (stamp_of(path) != before) require_own_series(path, run);
    file_.commit(output, count);
  };
  write_together(
      grid_.comm(), path, [&](OutputFile& output) { return prepare(output, run, kept, time, blocks); }, write, commit);
  return count;
}

void require_own_series(const Path& path, const std::string& run) {
  if (stamp_of(path) != FileStamp{}) require_run(Hdf5File(path, Mode::read), run);
}

}  // namespace tessella::detail
