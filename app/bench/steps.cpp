#include <algorithm>
#include <chrono>

#include "bench.hpp"
#include "tessella/problem/detail/run.hpp"

namespace tessella::app {

Timing time_step(const Bench& bench, const std::string& fields, const std::string& step, int batch, bool blocks) {
  using namespace detail;
  constexpr int warm_passes = 2;  // a step's buffers swap, so the second pass still touches fresh memory
  constexpr int most_passes = 201;
  const std::string yaml = text("execution: {layout: ", bench.layout == Layout::left ? "left" : "right",
                                ", block_steps: ", blocks ? "auto" : "1", "}\nfields: {", fields, "}\nsteps:\n",
                                "- repeat: {times: ", most_passes, ", until: done, steps: [{repeat: {times: ", batch,
                                ", steps: [", step, "]}}, {lap: {name: done}}]}");
  Document document = make_document(parse_yaml(yaml, "bench"), {}, {});

  std::vector<double> laps;
  double spent = 0;
  int passes = 0;
  auto last = std::chrono::steady_clock::now();
  document.steps.push_back(
      {"lap", "", {name_key}, [&](Setup& setup) {
         return Action{[&, result = setup.result(setup.keys.at("name"))](const StepArguments& call) {
           bench.space.fence();
           const auto now = std::chrono::steady_clock::now();
           if (++passes > warm_passes) spent += laps.emplace_back(std::chrono::duration<double>(now - last).count());
           call.state.set_result(result,
                                 Value::of_whole(passes == most_passes || (laps.size() >= 3 && spent > 0.5) ? 1 : 0));
           last = std::chrono::steady_clock::now();
         }};
       }});
  const RunRecord record = run_document(document, bench.space, {});
  if (!record.failure.empty()) throw Error(record.failure);
  std::sort(laps.begin(), laps.end());
  const StepRecord& timed = record.steps[2];
  return {laps[laps.size() / 2] / batch, timed.algorithm + (timed.fused.empty() ? "" : ", " + timed.fused)};
}

}  // namespace tessella::app
