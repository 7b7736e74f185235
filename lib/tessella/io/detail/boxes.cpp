#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

// A box of a file's array.
namespace tessella::detail {
namespace {

class BoxReader final : public Reader {
 public:
  BoxReader(std::unique_ptr<Reader> whole, const Box3& box) : Reader(*whole), whole_(std::move(whole)), box_(box) {
    info.shape = box.extents();
    info.calibration.start_at(
        {static_cast<double>(box.begin[0]), static_cast<double>(box.begin[1]), static_cast<double>(box.begin[2])});
    info.has_origin |= box.begin != Index3{};
    if (part_axis && info.shape[*part_axis] == 1) part_axis = outermost_axis(info.shape, {});
    reads_boxes = true;
  }

  void read(Transfer& to) override {
    Transfer in_file = to.moved(to.array().box, box_.begin);
    read_box(*whole_, in_file);
  }

 private:
  std::unique_ptr<Reader> whole_;
  Box3 box_;
};

void set_corner(const FileInfo& info, const char* key, const std::vector<Index>& given, Index3& corner) {
  if (given.size() > 1 && std::ssize(given) != info.rank)
    fail("has shape ", shape_text(info.shape, info.rank), ", but '", key, "' lists ", given.size(), " axes");
  for (int axis = 3 - info.rank; axis < 3 && !given.empty(); ++axis) {
    corner[axis] = given[given.size() > 1 ? axis + info.rank - 3 : 0];
    if (corner[axis] < 0 || corner[axis] > info.shape[axis])
      fail("has shape ", shape_text(info.shape, info.rank), ", but '", key, "' is ", corner[axis], " along ",
           "zyx"[axis]);
  }
}

}  // namespace

void read_box(Reader& reader, Transfer& to) {
  const FileInfo& info = reader.info;
  const Box3 whole{{}, info.shape};
  if (reader.reads_boxes || to.array().box == whole) return reader.read(to);
  const Space host = host_beside(to.space());
  std::vector<std::byte> buffer;
  const auto open = [&](const Box3& box, bool /*gets*/) {
    buffer.resize(box.size() * size_of(info.type));
    return packed_array(buffer.data(), info.type, info.rank, box);
  };
  const auto keep = [&](const Array& cells) {
    if (const Box3 wanted = intersection(cells.box, to.array().box); !wanted.empty())
      to.put(wanted, info.type, {}, [&](const Array& piece) { copy_cells(host, cells.piece(wanted), piece); });
  };
  Transfer all(host, packed_array(nullptr, info.type, info.rank, whole), {open, keep});
  reader.read(all);
}

std::unique_ptr<Reader> cropped(std::unique_ptr<Reader> whole, const std::vector<Index>& from,
                                const std::vector<Index>& to) {
  if (from.empty() && to.empty()) return whole;
  const FileInfo& info = whole->info;
  Box3 box{{}, info.shape};
  set_corner(info, "from", from, box.begin);
  set_corner(info, "to", to, box.end);
  if (box.empty())
    fail("has no cells from ", shape_text(box.begin, info.rank), " to ", shape_text(box.end, info.rank),
         "; 'to' is exclusive");
  return std::make_unique<BoxReader>(std::move(whole), box);
}

}  // namespace tessella::detail
