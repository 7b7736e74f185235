#include "tessella/problem/detail/runtime/field_store.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"

namespace tessella::detail {
namespace {

/// Whether no other field refers to it. The second reference is the pool's, or that of a bound View's `home`.
bool has_own_memory(const Field& field) { return field.allocation.use_count() == 2; }

}  // namespace

Array FieldStore::array_in(const Allocation& allocation, const FieldInfo& info) const {
  return context_.geometry(info).with_data(allocation.memory.get());
}

AllocationPtr FieldStore::acquire(std::size_t bytes) {
  AllocationPtr allocation = pool_.acquire(bytes);
  require_budget();
  return allocation;
}

void FieldStore::require_budget() const {
  if (!context_.space.can_run() && pool_.peak_bytes() > budget_) {
    fail("not enough memory: up to here the problem needs ", bytes_text(static_cast<double>(pool_.peak_bytes())),
         ", but ", bytes_text(static_cast<double>(budget_)), " is available on ", context_.space.name(),
         context_.comm().alone() ? "" : " for each rank");
  }
}

std::pair<Array, AllocationPtr> FieldStore::spare(const FieldInfo& info) {
  const Array cells = context_.geometry(info);
  AllocationPtr allocation = acquire(cells.bytes());
  return {cells.with_data(allocation->memory.get()), allocation};
}

AllocationPtr FieldStore::allocation_for(const Field& field, const FieldInfo& info) {
  return field.home.use_count() == 1 && info.type == field.declared ? field.home : spare(info).second;
}

void FieldStore::copy(const Array& from, const Array& to) const {
  if (context_.space.can_run()) copy_cells(context_.space, from, to);
}

void FieldStore::assign(Field& field, const FieldInfo& info, AllocationPtr allocation) {
  field.array = array_in(*allocation, info);
  field.allocation = std::move(allocation);
  field.statistics = field.fused_statistics = std::nullopt;
  field.finiteness = {};
  field.assign(info);
}

void FieldStore::move(Field& field, const FieldInfo& info, AllocationPtr allocation) {
  copy(field.array, array_in(*allocation, info));
  assign(field, info, std::move(allocation));
}

void FieldStore::execute(const Contract& contract, const StepWork& work, const Watch& watch, const Path* file) {
  const auto& reads = contract.reads;
  const auto& writes = contract.writes;
  in_.clear();
  out_.clear();
  allocations_.clear();
  statistics_.assign(writes.size(), std::nullopt);
  for (const int field : reads) in_.push_back(state_.fields[field].array);
  for (const auto& write : writes) {
    // A value that is replaced unread is freed first, unless the host program gets it back should this step fail.
    Field& field = state_.fields[write.field];
    const bool owed = field.binding != nullptr && field.allocation != field.home;
    if (!owed && std::ranges::count(reads, write.field) == 0) field.allocation = nullptr;
  }
  for (const auto& write : writes) {
    const Field& field = state_.fields[write.field];
    const bool overwrites = write.may_overwrite && has_own_memory(field);
    allocations_.push_back(write.aliases >= 0 ? state_.fields[reads[write.aliases]].allocation
                                              : (overwrites ? field.allocation : allocation_for(field, write.info)));
    out_.push_back(array_in(*allocations_.back(), write.info));
  }
  if (const AllocationPtr workspace = contract.workspace > 0 ? acquire(contract.workspace) : nullptr; work) {
    const StepArguments arguments{
        in_, out_, workspace ? workspace->memory.get() : nullptr, state_, context_.space, statistics_, watch, file};
    work(StepCall(arguments));
  }
  if (contract.kept_bytes > 0 || !state_.kept.empty()) count_kept(contract);
  for (std::size_t i = 0; i < writes.size(); ++i) {
    assign(state_.fields[writes[i].field], writes[i].info, std::move(allocations_[i]));
    state_.fields[writes[i].field].fused_statistics = statistics_[i];
  }
  for (const auto& write : writes) {
    Field& field = state_.fields[write.field];
    const Type kept = field.declared.value_or(write.info.type);
    if (kept != write.info.type) move(field, write.info.as(kept), allocation_for(field, write.info.as(kept)));
  }
}

void FieldStore::count_kept(const Contract& contract) {
  const bool only_plans = !context_.space.can_run();
  if (only_plans && contract.kept_bytes > 0) state_.kept[state_.position].bytes = contract.kept_bytes;
  std::size_t bytes = 0;
  for (const auto& [step, kept] : state_.kept) bytes += kept.bytes;
  pool_.count_beside(bytes);
  require_budget();
  if (!only_plans) std::erase_if(state_.kept, [](const auto& entry) { return !entry.second.work; });
}

void FieldStore::declare(const Contract& contract, const StepWork& work) {
  Field& field = state_.fields[contract.writes[0].field];
  if (field.binding == nullptr) return execute(contract, work);
  const FieldInfo& info = contract.writes[0].info;
  const Binding& binding = *field.binding;
  const Array& cells = binding.view.cells();
  const auto allocation =
      std::make_shared<Allocation>(Allocation{Buffer(Buffer(), static_cast<std::byte*>(cells.data)), info.bytes()});
  const bool moves = is_cut_otherwise(binding, info.grid);
  // A GPU's kernels need aligned rows to take a part of a block.
  const bool suits =
      binding.boxes.empty() || !context_.space.on_device() || reinterpret_cast<Index>(cells.data) % 32 == 0;
  if (!moves && suits && !cells.box.empty() && same_cells(cells, array_in(*allocation, info))) field.home = allocation;
  assign(field, info, field.home ? field.home : spare(info).second);
  if (moves && context_.space.can_run()) {
    context_.distribution(info.grid)
        .from_boxes(info.type, [&](int rank) { return binding.boxes[rank]; })
        .run(cells, field.array);
  } else if (!field.home) {
    copy(cells, field.array);
  }
}

void FieldStore::free(const std::set<std::string>& fields) {
  state_.kept.clear();
  for (const std::string& name : fields) {
    if (const auto found = state_.find(name); found && found->is_field)
      state_.fields[found->number].allocation = nullptr;
  }
}

void FieldStore::begin_pass(const Step& loop) {
  if (loop.repeats() && !loop.in_repeat) pool_.begin_pass();
}

void FieldStore::end_loop(const Step& loop) {
  if (loop.repeats() && !loop.in_repeat) pool_.end_loop();
}

bool FieldStore::can_afford(const Contract& blocked, const Contract& single) const {
  std::size_t bytes = pool_.held_bytes() + blocked.workspace;
  for (const auto& write : single.writes) bytes += write.aliases < 0 ? 0 : context_.geometry(write.info).bytes();
  return bytes <= budget_;
}

bool FieldStore::is_cut_otherwise(const Binding& binding, const Grid& grid) const {
  return !binding.boxes.empty() && !context_.decomposition(grid).matches({grid.shape, {}, binding.boxes});
}

AnyArray FieldStore::keep(Field& field) {
  const bool in_a_view = std::ranges::count(state_.fields, field.allocation, &Field::home) > 0;
  const bool is_alias = &*std::ranges::find(state_.fields, field.allocation, &Field::allocation) != &field;
  const auto [cells, allocation] =
      in_a_view || is_alias ? spare(field.now()) : std::pair(field.array, field.allocation);
  if (allocation != field.allocation) copy(field.array, cells);
  const bool on_device = context_.space.on_device();
  return {cells, {true, !on_device, on_device || !has_device}, allocation};
}

void FieldStore::hand_back() {
  const auto is_away = [](const Field& field) {
    return field.binding != nullptr && field.version > 1 && field.allocation && field.allocation != field.home;
  };
  // A swap may have left one field's value in another's View.
  for (Field& field : state_.fields) {
    const auto is_there = [&](const Field& other) { return other.home == field.allocation && is_away(other); };
    if (is_away(field) && std::ranges::any_of(state_.fields, is_there))
      move(field, field.now(), spare(field.now()).second);
  }
  for (const Field& field : state_.fields) {
    if (field.binding == nullptr || !field.binding->view.access().writable) continue;
    const Binding& binding = *field.binding;
    const Array& cells = binding.view.cells();
    if (const Grid& grid = field.now().grid; is_cut_otherwise(binding, grid) && context_.space.can_run()) {
      context_.distribution(grid)
          .to_boxes(cells.type, [&](int rank) { return binding.boxes[rank]; })
          .run(field.array, cells);
    } else if (is_away(field)) {
      copy(field.array, cells);
    }
  }
}

}  // namespace tessella::detail
