#include <utility>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/npy.hpp"

// A zip archive of npy files, by PKWARE's APPNOTE.

namespace tessella::detail {
namespace {

constexpr std::string_view local_mark = "PK\3\4";
constexpr std::string_view entry_mark = "PK\1\2";
constexpr std::string_view end_mark = "PK\5\6";
constexpr std::string_view wide_end_mark = "PK\6\6";
constexpr std::string_view wide_locator_mark = "PK\6\7";
/// In a 32-bit field: the number is in the Zip64 record.
constexpr std::uint64_t elsewhere = 0xffffffff;
constexpr std::size_t largest_directory = std::size_t{64} << 20;

std::uint64_t number_at(std::string_view bytes, std::size_t at, std::size_t size) {
  if (at + size > bytes.size()) fail("is damaged: its zip directory is cut off");
  std::uint64_t number = 0;
  while (size-- > 0) number = number << 8 | static_cast<std::uint8_t>(bytes[at + size]);
  return number;
}

/// Numbers with their sizes in bytes.
std::string little_endian(std::initializer_list<std::pair<std::uint64_t, int>> numbers) {
  std::string bytes;
  for (const auto& [number, size] : numbers) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(number >> 8 * i & 0xff);
  }
  return bytes;
}

struct Member {
  std::uint64_t flags, method, checksum, size, stored_size, offset;
};

std::string read_directory(const InputFile& file) {
  constexpr std::size_t longest_tail = 65536 + 22 + 20;
  const std::string tail = file.peek(file.size() - std::min<std::uint64_t>(file.size(), longest_tail), longest_tail);
  const std::size_t end = tail.rfind(end_mark);
  if (end == std::string::npos)
    fail(file.peek(0, 4) == local_mark ? "is cut off: it lacks its zip directory"
                                       : "is not an npz file: it is no zip archive");
  std::uint64_t size = number_at(tail, end + 12, 4);
  std::uint64_t offset = number_at(tail, end + 16, 4);
  if (end >= 20 && tail.substr(end - 20, 4) == wide_locator_mark) {
    const std::string wide = file.peek(number_at(tail, end - 12, 8), 56);
    size = number_at(wide, 40, 8);
    offset = number_at(wide, 48, 8);
  }
  if (size > largest_directory) fail("is damaged: its zip directory claims to be ", size, " bytes long");
  return file.peek(offset, size);
}

Member find_member(const InputFile& file, const std::string& wanted) {
  const std::string directory = read_directory(file);
  std::vector<std::string> names;
  std::vector<Member> members;
  for (std::string_view entry = directory; entry.starts_with(entry_mark);) {
    const auto field = [&](std::size_t at, std::size_t size) { return number_at(entry, at, size); };
    Member member{field(8, 2), field(10, 2), field(16, 4), field(24, 4), field(20, 4), field(42, 4)};
    const std::size_t extras = 46 + field(28, 2);
    const std::size_t comment = extras + field(30, 2);
    for (std::size_t extra = extras; extra < comment; extra += 4 + field(extra + 2, 2)) {
      std::size_t at = extra + 4;
      for (std::uint64_t* number : {&member.size, &member.stored_size, &member.offset}) {
        if (field(extra, 2) == 1 && *number == elsewhere) *number = field(std::exchange(at, at + 8), 8);
      }
    }
    if (const std::string_view name = entry.substr(46, extras - 46); name.ends_with(".npy")) {
      names.emplace_back(name.substr(0, name.size() - 4));
      members.push_back(member);
    }
    entry.remove_prefix(std::min(entry.size(), comment + field(32, 2)));
  }
  return members[choose_dataset(names, wanted.ends_with(".npy") ? wanted.substr(0, wanted.size() - 4) : wanted)];
}

class NpzReader final : public Reader {
 public:
  NpzReader(const Path& path, const ReadOptions& options) : file_(path), member_(find_member(file_, options.dataset)) {
    if ((member_.flags & 1) != 0) fail("is encrypted");
    if (member_.method != 0 && member_.method != 8)
      fail("uses zip method ", member_.method, ", but tessella reads stored and deflated members");
    const std::string local = file_.peek(member_.offset, 30);
    if (!local.starts_with(local_mark)) fail("is damaged: its zip directory leads to no member");
    const std::uint64_t start = member_.offset + 30 + number_at(local, 26, 2) + number_at(local, 28, 2);
    stream_.emplace(file_, start, member_.method == 0 ? ByteStream::Coding::plain : ByteStream::Coding::deflate);
    stream_->keep_checksum();
    header_ = read_npy_header(*stream_, member_.size);
    info = header_.info;
  }

  void read(Transfer& to) override {
    read_plain_cells(*stream_, info.type, header_.cells, to);
    stream_->skip(header_.spare);
    if (stream_->checksum() != member_.checksum) fail("is damaged: its checksum is wrong");
  }

 private:
  InputFile file_;
  Member member_;
  std::optional<ByteStream> stream_;
  NpyHeader header_;
};

/// One stored member, in Zip64, with its sizes and checksum behind it.
void write_npz(OutputFile& file, Transfer& from, const Written& written) {
  constexpr int zip64_version = 45;
  constexpr int sizes_follow = 8;
  constexpr int first_date = 0x21;
  const std::string name = written.name + ".npy";
  const std::string common = little_endian({{zip64_version, 2}, {sizes_follow, 2}, {0, 4}, {first_date, 2}});
  const auto sizes = [&](std::uint32_t checksum) {
    return little_endian({{checksum, 4}, {elsewhere, 4}, {elsewhere, 4}, {name.size(), 2}, {20, 2}});
  };
  const auto extra = [](std::uint64_t size) { return little_endian({{1, 2}, {16, 2}, {size, 8}, {size, 8}}); };

  const std::string local = text(local_mark, common, sizes(0), name, extra(0));
  file.write(local);
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
  write_npy(
      [&](std::string_view bytes) {
        size += bytes.size();
        checksum = extend_checksum(checksum, bytes);
        file.write(bytes);
      },
      from);
  const std::string descriptor = text("PK\7\10", little_endian({{checksum, 4}, {size, 8}, {size, 8}}));
  const std::string entry = text(entry_mark, little_endian({{zip64_version, 2}}), common, sizes(checksum),
                                 std::string(14, '\0'), name, extra(size));
  const std::uint64_t directory = local.size() + size + descriptor.size();
  file.write(text(
      descriptor, entry, wide_end_mark,
      little_endian(
          {{44, 8}, {zip64_version, 2}, {zip64_version, 2}, {0, 8}, {1, 8}, {1, 8}, {entry.size(), 8}, {directory, 8}}),
      wide_locator_mark, little_endian({{0, 4}, {directory + entry.size(), 8}, {1, 4}}), end_mark,
      little_endian({{0, 4}, {1, 2}, {1, 2}, {entry.size(), 4}, {std::min(directory, elsewhere), 4}, {0, 2}})));
}

}  // namespace

Format npz_format() { return {"npz", {".npz"}, {"dataset"}, open_as<NpzReader>, write_npz}; }

}  // namespace tessella::detail
