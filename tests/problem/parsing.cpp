#include "models.hpp"

namespace tessella::test {
namespace {

TEST(Parsing, StepsKnowTheirPlaceAndTheirNames) {
  const Parsed problem(R"(
steps:
  - repeat:
      times: 3
      may_diverge: true
      steps:
        - dilate: {input: a, output: b, element: {footprint: shape}}
        - for: {each: k, in: [1, 2], steps: [{update: {c: "k * d[1]"}}]}
  - write: {field: c, file: a.npy}
)");
  ASSERT_EQ(problem.model.all_steps.size(), 5U);
  EXPECT_EQ(problem.step(0).end, 4);
  EXPECT_EQ(problem.step(0).writes, (NameSet{"b", "c"}));
  EXPECT_EQ(problem.step(1).reads, (NameSet{"a", "shape"}));
  EXPECT_TRUE(problem.step(2).head.may_diverge);
  EXPECT_EQ(problem.step(3).path, "steps.0.repeat.steps.1.for.steps.0.update");
  EXPECT_EQ(problem.step(3).name.where(), "test:8:47");
  EXPECT_EQ(problem.step(4).reads, NameSet{"c"}) << "a file's name is no field";
}

TEST(Parsing, AWrongValueIsRefusedBeforeAnyFieldExists) {
  expect_error("test:1:27: the formula ends", [] { return Parsed("steps: [{update: {nobody: 1 +}}]").step(0).number; });
  expect_error("an element has one kind", [] {
    return Parsed("steps: [{erode: {input: a, output: a, element: {box: 3, ball: 1}}}]").step(0).number;
  });
  expect_error("is in none", [] { return Parsed("steps: [{reduce: {name: n, sum: a, every: 2}}]").step(0).number; });
}

TEST(Parsing, SpellingsLeaveOutWhatOnlyLiftsARefusal) {
  const Parsed problem(with_steps(repeat(2, update("u", "u + 1.0 * v"), ", may_diverge: true")));
  EXPECT_EQ(problem.model.spellings.at("steps.0.repeat.steps.0.update.u").text, "u+1.0*v");
  EXPECT_EQ(problem.model.spellings.at("grid.shape").text, "[8,8]");
  EXPECT_FALSE(problem.model.spellings.contains("steps.0.repeat.may_diverge"));
}

}  // namespace
}  // namespace tessella::test
