#include "tessella/core/cancellation.hpp"
#include "tessella/core/foreign_array.hpp"
#include "tessella/problem/problem.hpp"
#include "views.hpp"

namespace tessella::test {
namespace {

using Line = Kokkos::View<double*>;

Line line_of(const std::vector<double>& values) {
  const Line line("line", values.size());
  default_space().upload(line.data(), values.data(), values.size() * sizeof(double));
  return line;
}

std::vector<double> values_of(const AnyArray& line) {
  std::vector<double> values(line.extent(0));
  default_space().download(values.data(), line.data(), values.size() * sizeof(double));
  return values;
}

Problem supplied(const std::string& yaml, const Line& u) {
  Problem problem = Problem::parse(yaml);
  problem.supply("u", u);
  return problem;
}

std::map<std::string, ResultValue> call(const StepFunction& function, const AnyArray& in, const AnyArray& out) {
  const Kokkos::View<char*> workspace("workspace", function.workspace_bytes());
  auto results = function.run({&in, 1}, {&out, 1}, {reinterpret_cast<std::byte*>(workspace.data()), workspace.size()});
  Exec().fence();
  return results;
}

TEST(Supply, StandsForTheFileAndIsNeverWritten) {
  const Line u = line_of({1, 2, 3});
  const Report report = supplied(R"(
fields: {u: {file: missing.npy}}
steps: [{update: {v: u, u: u + 1}}, {crop: {input: u, output: u, to: 2}}])",
                                 u)
                            .run(Exec(), {.keep_all = true});
  EXPECT_EQ(report.kept_fields(), (std::vector<std::string>{"u", "v"}));
  EXPECT_EQ(values_of(report.field("u")), (std::vector<double>{2, 3}));
  EXPECT_EQ(values_of(u), (std::vector<double>{1, 2, 3}));
}

TEST(StepFunction, TakesOtherCellsAndConvertsItsOutput) {
  const char* yaml = "{fields: {l: {type: float64}}, steps: [{label: {input: u, output: l, name: count}}]}";
  const StepFunction function = supplied(yaml, line_of({0, 0, 0})).function(Exec());
  ASSERT_EQ(function.outputs().size(), 1U);
  EXPECT_EQ(function.outputs()[0].info.cells_text(), "float64 (3)");
  const Line out("out", 3);
  EXPECT_TRUE(std::get<WholeNumber>(call(function, line_of({5, 0, 7}), out).at("count")) == 2);
  EXPECT_EQ(values_of(out), (std::vector<double>{1, 0, 2}));
  EXPECT_TRUE(std::get<WholeNumber>(call(function, line_of({5, 6, 7}), out).at("count")) == 1);
}

TEST(StepFunction, RefusesWhatItWasNotPlannedFor) {
  const Line u = line_of({1, 2, 3}), out("out", 3);
  const auto function_of = [&](const std::string& steps) { return supplied("steps: " + steps, u).function(Exec()); };
  const StepFunction function = function_of("[{dilate: {input: u, output: v, element: {box: 3}}}]");
  expect_error("'u' must be float64 (3)", [&] { call(function, line_of({1, 2}), out); });
  expect_error("overlap", [&] { call(function, u, u); });
  expect_error("takes 1 inputs", [&] { function.run({}, {}, {}); });
  expect_error("one step", [&] { function_of("[]"); });
  expect_error("makes no function", [&] { function_of("[{write: {field: u, file: u.npy}}]"); });
}

TEST(Cancellation, EndsALoopAndLeavesTheBoundViewCurrent) {
  const Line u = line_of({0});
  Problem problem =
      Problem::parse("steps: [{repeat: {times: 1000, steps: [{update: {u: u + 1}}, {compute: {k: 1}}]}}]");
  problem.bind("u", u);
  std::atomic<bool> cancelled = false;
  const CancellationScope scope(&cancelled);
  const auto cancel_later = [&](const Progress& progress) { cancelled = progress.done > 0.0025; };
  EXPECT_THROW(problem.run(Exec(), {.progress = cancel_later}), Cancelled);
  EXPECT_EQ(values_of(u), std::vector<double>{3});
}

TEST(ForeignArray, RefusesStridesThatNoViewHas) {
  std::array<float, 6> cells{};
  const auto array_of = [&](std::vector<Index> shape, std::vector<Index> strides) {
    return foreign_array(cells.data(), CellType::float32, shape, strides, {});
  };
  EXPECT_EQ(array_of({2, 3}, {1, 2}).stride(1), 2);
  EXPECT_EQ(array_of({1, 3}, {-3, 1}).extent(1), 3);
  expect_error("stride 0", [&] { array_of({2, 3}, {0, 1}); });
  expect_error("1 to 3 axes", [&] { array_of({}, {}); });
}

}  // namespace
}  // namespace tessella::test
