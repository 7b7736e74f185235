#include "models.hpp"

namespace tessella::test {
namespace {

constexpr std::size_t field_bytes = 8 * 8 * sizeof(double);
const std::string heat = update("u", "u + 0.1 * laplacian(u)");
const std::string top = "{reduce: {name: top, max: u}}";

TEST(Liveness, AFieldIsFreedAfterItsLastStepOrThatStepsOutermostLoop) {
  Parsed problem(
      with_steps(update("a", "u") + "," + repeat(2, update("b", "a")) + ", {write: {field: b, file: a.npy}}"));
  find_last_uses(problem.model, {}, problem.schedule);
  EXPECT_EQ(problem.schedule.unused, NameSet{"v"});
  EXPECT_EQ(problem.schedule[problem.step(0)].frees, NameSet{"u"});
  EXPECT_EQ(problem.schedule[problem.step(1)].frees, NameSet{"a"});
  EXPECT_EQ(problem.schedule[problem.step(2)].frees, NameSet{});
}

TEST(Liveness, KeptFieldsAndThoseOfACheckpointStay) {
  Parsed kept(with_steps(update("a", "u") + ", {check: {that: 1}}"));
  find_last_uses(kept.model, {"u", "v"}, kept.schedule);
  EXPECT_EQ(kept.schedule[kept.step(0)].frees, NameSet{"a"});
  EXPECT_EQ(kept.schedule.unused, NameSet{});
  Parsed saved(with_steps(update("a", "u") + ", {checkpoint: {file: c.h5}}"));
  find_last_uses(saved.model, {}, saved.schedule);
  EXPECT_EQ(saved.schedule[saved.step(0)].frees, NameSet{});
}

std::string fused_into(const std::string& steps, int number = 0) {
  Parsed problem(with_steps(steps));
  fuse_reductions(problem.model, problem.schedule);
  return problem.schedule[problem.step(number)].statistics_of;
}

TEST(Fusion, AnUpdateTakesTheStatisticsOfABareReduce) {
  EXPECT_EQ(fused_into(heat + "," + top), "u");
  EXPECT_EQ(fused_into(heat + ", {reduce: {name: top, max: v}}"), "");
  EXPECT_EQ(fused_into(heat + ", {reduce: {name: top, max: 2 * u}}"), "");
  EXPECT_EQ(fused_into(heat + ", {reduce: {name: top, max: u, where: u > 0}}"), "");
  EXPECT_EQ(fused_into("{gaussian: {input: u, output: u, sigma: 1}}," + top), "");
}

TEST(Fusion, NoCheckpointMayFallBetween) {
  EXPECT_EQ(fused_into(heat + "," + top + ", {checkpoint: {file: c.h5}}"), "");
  EXPECT_EQ(fused_into(repeat(2, heat + "," + top) + ", {checkpoint: {file: c.h5}}", 1), "u");
}

int blocked_in(const std::string& loop, int block_steps = 0) {
  Parsed problem(with_steps(loop));
  choose_blocked_steps(problem.model, block_steps, problem.schedule);
  const Step* step = problem.schedule[problem.step(0)].blocked;
  return step != nullptr ? step->number : -1;
}

TEST(TimeBlocking, TakesTheOnlyStepThatAlwaysRuns) {
  EXPECT_EQ(blocked_in(repeat(9, "{reduce: {name: top, max: u, every: 4}}," + heat)), 2);
  EXPECT_EQ(blocked_in(repeat(9, heat + "," + top)), -1);
  EXPECT_EQ(blocked_in(repeat(9, heat), 1), -1);
  EXPECT_EQ(blocked_in("{for: {each: k, in: [1, 2], steps: [" + heat + "]}}"), -1);
}

std::size_t peak_of(Parsed& problem, std::size_t budget) {
  find_last_uses(problem.model, {}, problem.schedule);
  choose_blocked_steps(problem.model, problem.context.block_steps, problem.schedule);
  const Trace trace = problem.validated();
  return plan_memory(problem.context, trace, problem.schedule, budget);
}

TEST(Memory, FreedBuffersAreUsedAgain) {
  const std::string chain =
      "{crop: {input: u, output: a}}, {crop: {input: a, output: b}}, {crop: {input: b, output: c}}";
  Parsed problem(with_steps(chain));
  EXPECT_EQ(peak_of(problem, 2 * field_bytes), 2 * field_bytes);
  Parsed larger(with_steps(chain + ", {crop: {input: u, output: d}}"));
  expect_error("not enough memory", [&] { peak_of(larger, 2 * field_bytes); });
}

TEST(Memory, ABlockThatDoesNotFitIsDropped) {
  const std::string yaml = "{execution: {block_steps: 4}," + with_steps(repeat(20, heat)).substr(1);
  Parsed ample(yaml), single(with_steps(repeat(20, heat))), tight(yaml);
  const std::size_t least = peak_of(single, highest<std::size_t>);
  peak_of(ample, highest<std::size_t>);
  EXPECT_FALSE(ample.schedule[ample.step(1)].lacks_memory);
  EXPECT_EQ(peak_of(tight, least), least);
  EXPECT_TRUE(tight.schedule[tight.step(1)].lacks_memory);
}

}  // namespace
}  // namespace tessella::test
