#include "tessella/problem/detail/steps/probe/points.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy/pick.hpp"
#include "tessella/formula/detail/ir/ghosts.hpp"
#include "tessella/io/detail/stream/reading_ranks.hpp"
#include "tessella/io/detail/text/table.hpp"
#include "tessella/problem/detail/fields/field_files.hpp"
#include "tessella/problem/detail/formulas/field_formulas.hpp"
#include "tessella/problem/detail/formulas/varying_faces.hpp"
#include "tessella/problem/detail/planning/grids.hpp"

// A probe at positions between cells.
namespace tessella::detail {
namespace {

constexpr Index most_points = 1'000'000;

std::vector<double> positions_in_file(const Planner& planner, const Word& file, int rank) {
  const Context& context = planner.context;
  const Path path = input_path(context.model, file);
  std::vector<double>& positions = context.files->points[{path, rank}];
  if (!positions.empty()) return positions;
  const std::vector<std::string> axes{"z", "y", "x"};
  const auto read = [&] { return with_path(path, [&] { return read_points(path, {axes.end() - rank, axes.end()}); }); };
  positions = file.blame([&] { return ReadingRanks(context.comm()).shared(read); });
  context.files->protected_files.add(path, "the file of a probe's points");
  return positions;
}

/// The coordinates, point by point. One that only the run can tell is the first cell's until then.
std::vector<double> positions_of(Planner& planner, const PointsValue& points, const Grid& grid) {
  if (points.file) return positions_in_file(planner, *points.file, grid.rank);
  const CellsValue& listed = points.listed;
  const bool fits = listed.shape[2] == grid.rank && (listed.rank == 2 || !points.count);
  if (listed.rank > 2 || (!fits && (listed.rank != 1 || grid.rank != 1)))
    points.fail("a point has a coordinate for each of the field's ", grid.rank, " axes, but these have ",
                listed.shape[2]);
  std::vector<double> given;
  given.reserve(listed.numbers.size());
  for (const Formula& number : listed.numbers)
    given.push_back(
        static_cast<double>(planner.number(number).value_or(grid.origin[3 - grid.rank + given.size() % grid.rank])));
  if (!points.count) return given;
  const Index count = planner.fixed_whole(*points.count, 2, most_points);
  std::vector<double> line(count * grid.rank);
  for (Index i = 0; i < std::ssize(line); ++i) {
    const Index point = i / grid.rank;
    line[i] = std::lerp(given[i % grid.rank], given[grid.rank + i % grid.rank],
                        static_cast<double>(point) / static_cast<double>(count - 1));
  }
  return line;
}

/// Linear interpolation of one field at some points. Beside a face, it reads the boundary's ghost cells.
class Interpolation {
 public:
  Interpolation(Planner& planner, const Field& field, const std::vector<double>& positions)
      : edges_(make_edges(field.now().rules, field.now().grid.shape, field.now().grid.spacing)) {
    const Grid& grid = field.now().grid;
    for (auto position = positions.begin(); position != positions.end(); ++points_) {
      Spacing place{};
      for (int axis = 3 - grid.rank; axis < 3; ++axis) place[axis] = grid.index_of(axis, *position++);
      add_point(planner, field, place);
    }
  }

  std::size_t points() const { return points_; }
  /// Those that it reads, once the boundary is resolved.
  const std::vector<Index3>& cells() const { return cells_; }

  std::vector<double> values(const std::vector<double>& of_cells, const ScalarValues& scalars) const {
    std::vector<double> corners(of_cells.size()), sums(points_);
    for (std::size_t i = 0; i < corners.size(); ++i) {
      const auto ghost = [&](int axis) { return edges_.axes[axis].ghost(corners_[i].cell[axis]); };
      corners[i] = edges_.apply(ghost(0), ghost(1), ghost(2), of_cells[i]);
    }
    for (const auto& [offset, beyond] : beyond_) {
      const std::vector<double> added =
          beyond.node ? graph_.values_in(*beyond.node, beyond.inside, scalars) : std::vector<double>();
      for (std::size_t i = 0; i < added.size(); ++i) corners[beyond.corners[i]] += added[i];
    }
    for (std::size_t i = 0; i < corners.size(); ++i) sums[corners_[i].point] += corners_[i].weight * corners[i];
    return sums;
  }

 private:
  struct Corner {
    Index3 cell;
    double weight;
    std::size_t point;
  };
  /// The corners that lie at one offset from the grid, and what faces whose values vary add to them.
  struct Beyond {
    std::optional<int> node{};
    std::vector<std::size_t> corners{};
    std::vector<Index3> inside{};
  };

  /// A corner without weight is left out, so that a NaN there does not spread.
  void add_point(Planner& planner, const Field& field, const Spacing& place) {
    each_cell({{}, {2, 2, 2}}, [&](const Index3& side) {
      Corner corner{{}, 1, points_};
      Index3 image{};
      for (int axis = 0; axis < 3; ++axis) {
        const double low = std::floor(place[axis]);
        corner.cell[axis] = static_cast<Index>(low) + side[axis];
        corner.weight *= side[axis] == 1 ? place[axis] - low : 1 - (place[axis] - low);
        image[axis] = edges_.axes[axis].ghost(corner.cell[axis]).index;
      }
      if (corner.weight == 0) return;
      if (!edges_.box().contains(corner.cell)) add_ghost(planner, field, corner.cell);
      corners_.push_back(corner);
      cells_.push_back(image);
    });
  }

  void add_ghost(Planner& planner, const Field& field, const Index3& cell) {
    const FieldInfo& info = field.now();
    Index3 inside{};
    for (int axis = 0; axis < 3; ++axis) {
      inside[axis] = std::clamp<Index>(cell[axis], 0, info.grid.shape[axis] - 1);
      if (inside[axis] == cell[axis]) continue;
      require_neighbours(field, axis);
      require_boundary(planner.state, field, axis, cell[axis] > 0 ? 1 : 0);
    }
    const Index3 offset = cell - inside;
    const auto [place, is_new] = beyond_.try_emplace({offset[0], offset[1], offset[2]});
    Beyond& beyond = place->second;
    if (is_new) {
      beyond.node = ghost_correction(graph_, info.grid, info.rules, offset, [&](const FaceFormula& formula) {
        return lower_face(planner, formula, info.grid, graph_);
      });
    }
    beyond.corners.push_back(corners_.size());
    beyond.inside.push_back(inside);
  }

  Edges edges_;
  std::size_t points_ = 0;
  std::vector<Corner> corners_;
  std::vector<Index3> cells_;  ///< for each corner
  Graph graph_;
  std::map<std::array<Index, 3>, Beyond> beyond_;
};

RegionTable table_of(const std::vector<double>& values) {
  RegionTable::Column column{StoredTable::point_column, Type::float64};
  std::ranges::transform(values, std::back_inserter(column.bits), std::bit_cast<std::uint64_t, double>);
  return RegionTable({column});
}

/// One point gives a plain number.
int result_for(Planner& planner, std::size_t points) {
  const Word& name = planner.keys.word("name");
  if (points == 1) return planner.result(name);
  const int number = planner.result(name, "", Scalar::Kind::points);
  Scalar& result = planner.state.scalars[number];
  if (result.points != 0 && result.points != points)
    name.fail("'", name.word, "' already has ", result.points, " points, but this probe has ", points);
  result.points = points;
  result.header = table_of({});
  return number;
}

}  // namespace

StepWork plan_points(Planner& planner, const Field& field) {
  const auto& given = planner.keys.at<PointsValue>("points");
  const std::vector<double> positions = positions_of(planner, given, field.now().grid);
  if (std::ssize(positions) > most_points * field.now().grid.rank)
    given.fail("a probe has at most ", most_points, " points");
  const auto reading = given.blame([&] { return std::make_shared<const Interpolation>(planner, field, positions); });
  const std::vector<Index3>& cells = reading->cells();
  const Buffer listed = planner.space().allocate("tessella::points", cells.size() * sizeof(Index3));
  if (listed) planner.space().upload(listed.get(), cells.data(), cells.size() * sizeof(Index3));
  planner.contract.workspace = cells.size() * sizeof(double);
  planner.contract.algorithm = "linear interpolation";
  return [reading, listed, comm = planner.context.comm(),
          result = result_for(planner, reading->points())](const StepArguments& call) {
    std::vector<double> picked(reading->cells().size());
    pick_cells(call.space, call.in[0], reinterpret_cast<const Index3*>(listed.get()), std::ssize(picked),
               reinterpret_cast<double*>(call.workspace));
    call.space.download(picked.data(), call.workspace, picked.size() * sizeof(double));
    comm.all_reduce(picked);  // one rank has each cell, so the sums are exact
    const std::vector<double> values =
        reading->values(picked, [&](int scalar) { return call.state.scalar_value(scalar); });
    if (values.size() == 1) return call.state.set_result(result, {values[0]});
    const Words words = StoredTable::words_of(table_of(comm.is_root() ? values : std::vector<double>()));
    call.state.set_result(result, {.table = StoredTable(words)});
  };
}

}  // namespace tessella::detail
