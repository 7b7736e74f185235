#include <unistd.h>

#include <fstream>
#include <limits>

#include "tessella/io/io.hpp"
#include "views.hpp"

namespace tessella::test {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  fs::path file_of(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  const fs::path folder = fs::temp_directory_path() / ("tessella-io-" + std::to_string(getpid()));
  const Exec exec{};
};

/// From `first` on, in row-major order.
Cells counting(int rank, const Index3& shape, int first = 0) {
  Cells cells(rank, shape);
  for (long double& value : cells.values) value = first++;
  return cells;
}

AnyArray any(const Resident& resident) { return AnyArray(resident.array(), AnyArray::Access()); }

ArrayInfo scan_info() {
  ArrayInfo info;
  info.shape = {3, 4, 5};
  info.spacing = {2, 0.5, 0.25};
  info.origin = {6, -1, 3};
  info.unit = "um";
  return info;
}

WriteOptions with_info(const ArrayInfo& info) {
  WriteOptions options;
  options.info = info;
  return options;
}

TEST_F(Files, KeepCellsAcrossFormatsLayoutsAndTypes) {
  Random random(1);
  const Cells cells = counting(3, {3, 4, 5});
  for (const char* name :
       {"a.npy", "a.npz", "a.tif", "a.h5", "a.vtkhdf", "a.nrrd", "a.nhdr", "a.zarr", "a.nii.gz", "a.mrc", "a.mhd"}) {
    SCOPED_TRACE(name);
    const Resident from(default_space(), cells, Type::uint16, random.placement());
    const Resident to(default_space(), counting(3, cells.shape, 100), Type::float32, random.placement());
    tessella::write(exec, folder / name, strided<const std::uint16_t***>(from));
    EXPECT_EQ(tessella::describe(folder / name).cells_text(), "uint16 (3, 4, 5)");
    EXPECT_EQ(tessella::read(exec, folder / name, strided<float***>(to)).bytes(), 120U);
    EXPECT_TRUE(agree(to.read(), cells));
  }
}

TEST_F(Files, ReadABoxOfAPyramidsLevel) {
  const Resident line(default_space(), counting(1, {1, 1, 12}), Type::float64);
  const Resident part(default_space(), counting(1, {1, 1, 2}), Type::float32);
  tessella::write(exec, folder / "a.zarr", any(line), {.levels = 2, .chunks = {5}});
  const ArrayInfo info = tessella::read(exec, folder / "a.zarr", any(part), {.pyramid_level = 1, .from = {4}});
  EXPECT_EQ(part.read().values, (std::vector<long double>{8.5, 10.5}));
  EXPECT_EQ(std::tuple(info.levels, info.spacing[0], info.origin[0]), std::tuple(2, 2, 8.5));
}

TEST_F(Files, KeepTheCalibration) {
  const Resident scan(default_space(), counting(3, {3, 4, 5}), Type::uint8);
  tessella::write(exec, folder / "a.nrrd", any(scan), with_info(scan_info()));
  tessella::write(exec, folder / "a.h5", any(scan), with_info(tessella::read(exec, folder / "a.nrrd", any(scan))));
  const ArrayInfo info = tessella::describe(folder / "a.h5");
  EXPECT_EQ(info.spacing, scan_info().spacing);
  EXPECT_EQ(info.origin, scan_info().origin);
  EXPECT_TRUE(info.spacing_text().starts_with("(2, 0.5, 0.25) um, from ")) << info.spacing_text();
}

TEST_F(Files, KeepDirections) {
  const Resident scan(default_space(), counting(3, {3, 4, 5}), Type::uint8);
  ArrayInfo given = scan_info();
  given.directions.resize(3);
  given.directions[0][2] = -2;
  given.directions[1][0] = 0.5;
  given.directions[2][1] = 0.25;
  given.world = "in left-posterior-superior";
  tessella::write(exec, folder / "a.nrrd", any(scan), with_info(given));
  const ArrayInfo info = tessella::describe(folder / "a.nrrd");
  EXPECT_EQ(info.directions, given.directions);
  EXPECT_EQ(info.origin, given.origin);
  EXPECT_EQ(info.world, given.world);
}

TEST_F(Files, SayWhatIsKnownOfTheSpacing) {
  ArrayInfo info = scan_info();
  info.spacing[0] = std::numeric_limits<double>::quiet_NaN();
  info.spacing_from = "the test";
  EXPECT_EQ(info.spacing_text(), "(?, 0.5, 0.25) um, from the test");
  EXPECT_EQ(tessella::describe(file_of("a.csv", "5\n7\n")).spacing_text(), "(1), assumed: none is given");
}

TEST_F(Files, RefuseAnArrayThatDoesNotSuit) {
  const fs::path path = folder / "a.npy";
  const Resident wide(default_space(), counting(2, {1, 4, 5}, 250), Type::int32);
  const Resident narrow(default_space(), counting(2, {1, 4, 5}), Type::uint8);
  const Resident turned(default_space(), counting(2, {1, 5, 4}), Type::int32);
  tessella::write(exec, path, any(wide));
  expect_error("a.npy' has the value 256", [&] { tessella::read(exec, path, any(narrow)); });
  expect_error("a.npy' has shape (4, 5), but", [&] { tessella::read(exec, path, any(turned)); });
  expect_error("read-only", [&] { tessella::read(exec, path, strided<const std::int32_t**>(wide)); });
  expect_error("without cells", [&] { tessella::write(exec, path, AnyArray()); });
  expect_error("has 3 axes", [&] { tessella::write(exec, path, any(wide), with_info(scan_info())); });
  expect_error("absent.npy'", [&] { tessella::describe(folder / "absent.npy"); });
}

TEST_F(Files, ReadRawBytes) {
  const fs::path path = file_of("a.raw", "x\1\1\1\2\1\3");
  const Resident to(default_space(), counting(1, {1, 1, 3}), Type::float64);
  const Resident narrow(default_space(), counting(1, {1, 1, 3}), Type::uint8);
  tessella::ReadOptions options;
  options.type = Type::uint16;
  options.big_endian = true;
  options.skip_bytes = 1;
  tessella::read(exec, path, any(to), options);
  EXPECT_TRUE(agree(to.read(), counting(1, {1, 1, 3}, 257)));
  expect_error("has the value 257", [&] { tessella::read(exec, path, any(narrow), options); });
  expect_error("'shape' and 'type'", [&] { tessella::describe(path); });
}

TEST_F(Files, TakeOnlyTheOptionsOfTheirFormat) {
  const fs::path path = file_of("a.csv", "time,depth\n1,7\n2,8\n3,9\n");
  const Resident to(default_space(), counting(1, {1, 1, 3}), Type::int16);
  tessella::ReadOptions options;
  options.column = "depth";
  tessella::read(exec, path, any(to), options);
  EXPECT_TRUE(agree(to.read(), counting(1, {1, 1, 3}, 7)));
  options.channel = 0;
  expect_error("takes no 'channel'", [&] { tessella::describe(path, options); });
  options.channel = -1;
  expect_error("negative", [&] { tessella::describe(path, options); });
}

TEST_F(Files, SpareOtherDatasets) {
  const Resident row(default_space(), counting(1, {1, 1, 3}), Type::int16);
  for (const char* name : {"a.h5", "a.npz"}) {
    WriteOptions options;
    options.dataset = "u";
    tessella::write(exec, folder / name, any(row), options);
    tessella::write(exec, folder / name, any(row), options);
    options.dataset = "v";
    expect_error("holds 'u'", [&] { tessella::write(exec, folder / name, any(row), options); });
    options.overwrite = true;
    tessella::write(exec, folder / name, any(row), options);
    expect_error("holds 'v'", [&] { tessella::write(exec, folder / name, any(row)); });
  }
}

TEST_F(Files, LeaveNothingAfterARefusal) {
  const Resident scan(default_space(), counting(3, {3, 4, 5}), Type::uint8);
  expect_error("a.csv' cannot hold", [&] { tessella::write(exec, folder / "a.csv", any(scan)); });
  EXPECT_TRUE(fs::is_empty(folder));
}

}  // namespace
}  // namespace tessella::test
