#include "tessella/problem/problem.hpp"
#include "views.hpp"

namespace tessella::test {
namespace {

double first_of(const AnyArray& array) {
  double cell = 0;
  default_space().download(&cell, array.view<const double, 1>(Exec()).data(), sizeof cell);
  return cell;
}

const char* const counting = R"(
fields: {u: {shape: [4]}, early: {like: u, init: 7}}
steps:
  - repeat: {times: 10, steps: [{update: {u: u + 1}}, {reduce: {name: top, max: u}}]}
  - check: {that: top < 5})";

TEST(HostRun, AFailedRunKeepsItsReportAndItsFields) {
  try {
    Problem::parse(counting).run(Exec(), {.keep = {"u", "early"}});
    ADD_FAILURE() << "nothing was thrown";
  } catch (const RunError& error) {
    EXPECT_EQ(error.report().values("top").size(), 10U);
    EXPECT_EQ(first_of(error.report().field("u")), 10);
    EXPECT_EQ(first_of(error.report().field("early")), 7);
    expect_error("float64 of rank 1, not float32", [&] { error.report().field("u").view<float, 1>(Exec()); });
  }
  EXPECT_THROW(Problem::parse(counting).run(Exec(), {.keep = {"nobody"}}), InputError);
}

TEST(HostRun, ReportsProgressAndStopsWhenAsked) {
  std::atomic<bool> stop = false;
  const auto watch = [&](const Progress& progress) { stop = progress.done > 0.25; };
  const Report report = Problem::parse(counting).run(Exec(), {.progress = watch, .stop = &stop});
  EXPECT_TRUE(report.summary().stopped);
  EXPECT_EQ(report.result("top"), 4);
}

TEST(HostRun, AKeptFieldOutlivesTheViewThatItWasSwappedFrom) {
  const Kokkos::View<double*> u("u", 3);
  Problem problem = Problem::parse("steps: [{update: {old: u, u: u + 1}}]");
  problem.bind("u", u);
  const Report report = problem.run(Exec(), {.keep = {"old"}});
  EXPECT_EQ(first_of(report.field("old")), 0);
  EXPECT_EQ(first_of(u), 1);
}

TEST(HostRun, AStepsOwnExceptionLeavesTheViewCurrent) {
  const Kokkos::View<double*> u("u", 3);
  Problem problem = Problem::parse("steps: [{update: {u: u + 1}}, give_up]");
  problem.bind("u", u);
  problem.add_step(
      {"give_up", "", {}, [](StepSetup&) { return [](const StepCall&) { throw std::logic_error("mine"); }; }});
  EXPECT_THROW(problem.run(Exec()), std::logic_error);
  EXPECT_EQ(first_of(u), 1);
}

TEST(HostRun, ViewsMayInterleaveButNotOverlap) {
  const Kokkos::View<float***, Kokkos::LayoutRight> all("all", 6, 8, 3);
  const auto part = [&](int first_column, int component) {
    return Kokkos::subview(all, Kokkos::ALL, std::pair(first_column, first_column + 4), component);
  };
  Problem problem = Problem::parse("steps: [{update: {a: b + c + 1}}]");
  problem.bind("a", part(0, 0));
  problem.bind("b", part(0, 1));
  expect_error("'a' and 'c' overlap", [&] { problem.bind("c", part(3, 0)); });
  problem.bind("c", part(4, 0));
  EXPECT_EQ(problem.check().summary().steps[0].outputs, "a: float32 (6, 4)");
}

std::vector<std::string> regions;

TEST(HostRun, EachStepIsAProfilingRegion) {
  Kokkos::Tools::Experimental::set_push_region_callback([](const char* name) { regions.emplace_back(name); });
  Kokkos::Tools::Experimental::set_pop_region_callback([] { regions.emplace_back("end"); });
  EXPECT_THROW(Problem::parse(counting).run(Exec()), RunError);
  Kokkos::Tools::Experimental::set_callbacks({});
  EXPECT_EQ(regions.at(0), "tessella::problem");
  EXPECT_EQ(std::ranges::count(regions, "tessella::step::update on line 4"), 10);
  EXPECT_EQ(2 * std::ranges::count(regions, "end"), std::ssize(regions));
}

}  // namespace
}  // namespace tessella::test
