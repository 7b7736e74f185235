#include <zip.h>

#include <cstring>
#include <deque>
#include <exception>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/numpy/npy.hpp"

// A zip archive of npy files.

namespace tessella::detail {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

constexpr std::string_view member_extension = ".npy";

[[noreturn]] void refuse(zip_error_t* error) {
  const int code = zip_error_code_zip(error);
  if (code == ZIP_ER_NOPASSWD) fail("is encrypted");
  if (code == ZIP_ER_COMPNOTSUPP) fail("uses a zip method that this libzip cannot read; save it stored or deflated");
  fail("is cut off or damaged: ", code == ZIP_ER_CRC ? "its checksum is wrong" : zip_error_strerror(error));
}

Archive open_archive(const Path& path) {
  const bool begins_as_zip = InputFile(path).peek(0, 2) == "PK";
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive)
    fail(begins_as_zip ? "is cut off or damaged: it lacks its zip directory"
                       : "is not an npz file: it is no zip archive");
  return archive;
}

std::vector<std::string> member_names(zip_t* archive) {
  std::vector<std::string> names(zip_get_num_entries(archive, 0));
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const char* name = zip_get_name(archive, i, 0)) names[i] = name;
  }
  return names;
}

std::string array_name(std::string member) {
  if (member.ends_with(member_extension)) member.resize(member.size() - member_extension.size());
  return member;
}

std::vector<std::string> npz_contents(const Path& path) {
  std::vector<std::string> names = member_names(open_archive(path).get());
  for (std::string& name : names) name = array_name(name);
  return names;
}

class NpzReader final : public Reader {
 public:
  NpzReader(const Path& path, const ReadOptions& options) : archive_(open_archive(path)) {
    std::vector<std::string> names;
    for (const std::string& member : member_names(archive_.get())) {
      if (member.ends_with(member_extension)) names.push_back(array_name(member));
    }
    const std::string name = text(names[choose_dataset(names, array_name(options.dataset))], member_extension);
    zip_stat_t facts{};
    member_.reset(zip_fopen(archive_.get(), name.c_str(), 0));
    if (!member_ || zip_stat(archive_.get(), name.c_str(), 0, &facts) != 0) refuse(zip_get_error(archive_.get()));
    header_ = read_npy_header(stream_, facts.size);
    info = header_.info;
  }

  void read(Transfer& to) override {
    put_plain_cells(to, info.type, header_.cells, [&](const Array& cells) { stream_.read(cells.data, cells.bytes()); });
    stream_.skip(header_.spare);
    // libzip compares the checksum when it meets the end.
    if (char extra = 0; take(&extra, 1) > 0) fail("is damaged: a member is longer than its directory says");
  }

 private:
  std::size_t take(void* to, std::size_t bytes) {
    const zip_int64_t got = zip_fread(member_.get(), to, bytes);
    if (got < 0) refuse(zip_file_get_error(member_.get()));
    return got;
  }
  void take_all(void* to, std::size_t bytes) {
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t got = take(static_cast<char*>(to) + done, bytes - done);
      if (got == 0) fail("is cut off: a member ends before its cells do");
      done += got;
    }
  }

  Archive archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_{nullptr, zip_fclose};
  ByteStream stream_{[this](void* to, std::size_t bytes) { take_all(to, bytes); }};
  NpyHeader header_;
};

/// Stored members. libzip pulls their bytes from `give`, and pushes the archive's to `keep`.
class NpzWriter {
 public:
  explicit NpzWriter(OutputFile& file) : file_(file) {}

  void write(std::span<Transfer> from, std::span<const Written> arrays) {
    zip_source_t* target = zip_source_function_create(guarded<NpzWriter, &NpzWriter::keep>, this, nullptr);
    Archive archive(zip_open_from_source(target, ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
    if (!archive) throw std::bad_alloc();
    bool written = true;
    for (std::size_t i = 0; i < from.size() && written; ++i) {
      Member& member = members_.emplace_back(Member{failure_, from[i], npy_header_of(info_of(from[i].array()))});
      zip_source_t* cells = zip_source_function(archive.get(), guarded<Member, &Member::give>, &member);
      written = zip_file_add(archive.get(), text(arrays[i].name, member_extension).c_str(), cells, 0) >= 0 &&
                zip_set_file_compression(archive.get(), i, ZIP_CM_STORE, 0) == 0;
    }
    written = written && zip_close(archive.get()) == 0;
    if (written) return void(archive.release());  // NOLINT(bugprone-unused-return-value): zip_close has freed it
    if (failure_) std::rethrow_exception(failure_);
    fail("cannot be written: ", zip_strerror(archive.get()));
  }

 private:
  /// No exception may pass through libzip.
  template <class Source, zip_int64_t (Source::*Work)(void*, zip_uint64_t, zip_source_cmd_t)>
  static zip_int64_t guarded(void* self, void* data, zip_uint64_t bytes, zip_source_cmd_t command) {
    auto& source = *static_cast<Source*>(self);
    if (command == ZIP_SOURCE_ERROR) {
      const int codes[] = {ZIP_ER_INTERNAL, 0};
      std::memcpy(data, codes, sizeof codes);
      return sizeof codes;
    }
    try {
      return (source.*Work)(data, bytes, command);
    } catch (...) {
      source.failure() = std::current_exception();
      return -1;
    }
  }

  static zip_int64_t describe(void* data, std::uint64_t size) {
    constexpr time_t in_1980 = 315'705'600;  // equal cells make equal files
    auto& facts = *static_cast<zip_stat_t*>(data);
    facts.size = size;
    facts.mtime = in_1980;
    facts.valid |= ZIP_STAT_SIZE | ZIP_STAT_MTIME;
    return sizeof facts;
  }

  struct Member {
    std::exception_ptr& shared_failure;
    Transfer& from;
    std::string header;
    std::string_view rest{};
    Index slabs_done = 0;

    std::exception_ptr& failure() const { return shared_failure; }
    zip_int64_t give(void* data, zip_uint64_t bytes, zip_source_cmd_t command) {
      if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
      if (command == ZIP_SOURCE_STAT) return describe(data, header.size() + from.array().bytes());
      if (command == ZIP_SOURCE_OPEN) rest = header;
      if (command != ZIP_SOURCE_READ) return 0;
      if (const Tiles<3> slabs = from.chunks(size_of(from.array().type)); rest.empty() && slabs_done < slabs.size()) {
        const Array piece = from.get(slabs[slabs_done++]);
        rest = {static_cast<const char*>(piece.data), piece.bytes()};
      }
      const std::size_t given = rest.copy(static_cast<char*>(data), bytes);
      rest.remove_prefix(given);
      return static_cast<zip_int64_t>(given);
    }
  };

  std::exception_ptr& failure() { return failure_; }
  zip_int64_t keep(void* data, zip_uint64_t bytes, zip_source_cmd_t command) {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_WRITABLE;
    if (command == ZIP_SOURCE_STAT) return describe(data, 0);
    if (command == ZIP_SOURCE_TELL_WRITE) return static_cast<zip_int64_t>(file_.position());
    if (command == ZIP_SOURCE_SEEK_WRITE)
      file_.seek(zip_source_seek_compute_offset(file_.position(), file_.stamp().size, data, bytes, nullptr));
    if (command != ZIP_SOURCE_WRITE) return 0;
    file_.write({static_cast<const char*>(data), bytes});
    return static_cast<zip_int64_t>(bytes);
  }

  OutputFile& file_;
  std::deque<Member> members_;
  std::exception_ptr failure_;
};

void write_members(OutputFile& file, std::span<Transfer> from, std::span<const Written> arrays) {
  NpzWriter(file).write(from, arrays);
}

void write_npz(OutputFile& file, Transfer& from, const Written& written) {
  write_members(file, {&from, 1}, {&written, 1});
}

}  // namespace

Format npz_format() {
  return {.name = "npz",
          .extensions = {".npz"},
          .keys = {"dataset", "fields"},
          .open = open_as<NpzReader>,
          .write = write_npz,
          .contents = npz_contents,
          .write_several = write_members};
}

}  // namespace tessella::detail
