#include "tessella/problem/detail/batches/bad_files.hpp"
#include "tessella/problem/detail/passes/passes.hpp"
#include "tessella/problem/detail/runtime/field_store.hpp"

namespace tessella::detail {

std::size_t plan_memory(const Context& context, const Trace& trace, Schedule& schedule, std::size_t budget) {
  using enum Trace::Event::Kind;
  State state = trace.state;
  for (Field& field : state.fields) field.version = 0;
  FieldStore store(context, state, budget);
  std::map<const Step*, const Contract*> single_passes;
  const std::string* file = nullptr;
  for (const Trace::Event& event : trace.events) {
    const Contract* contract = event.contract.get();
    if (event.kind == declaration)
      state.fields[contract->writes[0].field].declaration->name.blame([&] { store.declare(*contract, {}); });
    if (event.kind == step) {
      single_passes[event.step] = contract;
      state.position = event.step->number;
    }
    if (event.kind == block && !store.can_afford(*contract, *single_passes[event.step])) {
      schedule[*event.step].lacks_memory = true;
    } else if (event.kind == step || event.kind == block) {
      const auto execute = [&] { event.step->name.blame([&] { store.execute(*contract, {}); }); };
      file != nullptr ? for_file(*file, execute) : execute();
    }
    if (event.file != nullptr || (event.kind == loop_end && event.step->head.over_files)) file = event.file;
    if (event.kind == pass) state.forget(event.step->head.fresh);
    if (event.kind == pass) store.begin_pass(*event.step);
    if (event.kind == loop_end) store.end_loop(*event.step);
    if (event.kind == outer_end) store.free(event.step != nullptr ? schedule[*event.step].frees : schedule.unused);
  }
  context.model.place.blame([&] { store.hand_back(); });
  return store.peak_bytes();
}

}  // namespace tessella::detail
