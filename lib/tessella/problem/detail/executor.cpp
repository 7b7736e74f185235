#include "tessella/problem/detail/executor.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy.hpp"

namespace tessella::detail {

Array Executor::array_in(const Block& block, const FieldInfo& info) const {
  return context_.geometry(info).with_data(block.memory.get());
}

BlockPtr Executor::acquire(std::size_t bytes) {
  BlockPtr block = pool_.acquire(bytes);
  if (!context_.space.can_run() && pool_.peak_bytes() > room_) {
    fail("not enough memory: up to here the problem needs ", bytes_text(static_cast<double>(pool_.peak_bytes())),
         ", but ", bytes_text(static_cast<double>(room_)), " is available on ", context_.space.name(),
         context_.channel.comm.alone() ? "" : " for each rank");
  }
  return block;
}

BlockPtr Executor::block_for(const Field& field, const FieldInfo& info) {
  const bool home_is_free = field.home.use_count() == 1 && info.type == field.declared;
  return home_is_free ? field.home : acquire(info);
}

void Executor::copy(const Array& from, const Array& to) const {
  if (context_.space.can_run()) copy_cells(context_.space, from, to);
}

void Executor::assign(Field& field, const FieldInfo& info, BlockPtr block) {
  field.array = array_in(*block, info);
  field.block = std::move(block);
  field.info = info;
  field.statistics = field.tally = std::nullopt;
  field.finiteness = {};
  if (++field.version > 1) field.known = nullptr;
}

void Executor::execute(const PlannedStep& step) {
  const auto& reads = step.contract.reads;
  const auto& writes = step.contract.writes;
  in_.clear();
  out_.clear();
  blocks_.clear();
  statistics_.assign(writes.size(), std::nullopt);
  for (const int field : reads) in_.push_back(state_.fields[field].array);
  for (const auto& write : writes) {
    // A value that is replaced unread makes room first, unless the host program gets it back should this step fail.
    Field& field = state_.fields[write.field];
    const bool owed = field.binding && field.block != field.home;
    if (!owed && std::find(reads.begin(), reads.end(), write.field) == reads.end()) field.block = nullptr;
  }
  for (const auto& write : writes) {
    blocks_.push_back(write.shares >= 0 ? state_.fields[reads[write.shares]].block
                                        : block_for(state_.fields[write.field], write.info));
    out_.push_back(array_in(*blocks_.back(), write.info));
  }
  {
    const BlockPtr workspace = step.action.workspace > 0 ? acquire(step.action.workspace) : nullptr;
    if (context_.space.can_run())
      step.action.run({in_, out_, workspace ? workspace->memory.get() : nullptr, state_, statistics_});
  }
  for (std::size_t i = 0; i < writes.size(); ++i) {
    assign(state_.fields[writes[i].field], writes[i].info, std::move(blocks_[i]));
    state_.fields[writes[i].field].tally = statistics_[i];
  }
  for (const auto& write : writes) {
    Field& field = state_.fields[write.field];
    if (field.declared.value_or(write.info.type) == write.info.type) continue;
    const FieldInfo kept = write.info.as(field.declared.value_or(write.info.type));
    BlockPtr block = block_for(field, kept);
    copy(field.array, array_in(*block, kept));
    assign(field, kept, std::move(block));
  }
}

bool Executor::has_room(const PlannedStep& step, const PlannedStep& plain) const {
  std::size_t bytes = pool_.held_bytes() + step.action.workspace;
  for (const auto& write : plain.contract.writes) bytes += write.shares < 0 ? 0 : context_.geometry(write.info).bytes();
  return bytes <= room_;
}

std::pair<std::vector<Array>, std::vector<Array>> Executor::spare_arrays(const Contract& contract,
                                                                         std::vector<BlockPtr>& blocks) {
  std::pair<std::vector<Array>, std::vector<Array>> arrays;
  for (const int field : contract.reads) arrays.first.push_back(state_.fields[field].array);
  for (const auto& write : contract.writes)
    arrays.second.push_back(array_in(*blocks.emplace_back(acquire(write.info)), write.info));
  return arrays;
}

void Executor::adopt(int number, const FieldInfo& info, const Binding& binding) {
  Field& field = state_.fields[number];
  field.declared = info.type;
  field.binding = binding;
  const auto block =
      std::make_shared<Block>(Block{Buffer(Buffer(), static_cast<std::byte*>(binding.array.data)), info.bytes()});
  const bool moves = is_cut_otherwise(binding, info.grid);
  if (!moves && !binding.array.box.empty() && same_cells(binding.array, array_in(*block, info))) field.home = block;
  assign(field, info, field.home ? field.home : acquire(info));
  if (moves && context_.space.can_run()) {
    context_.distribution(info.grid)
        .from_boxes([&](int rank) { return binding.boxes[rank]; })
        .run(binding.array, field.array);
  } else if (!field.home) {
    copy(binding.array, field.array);
  }
}

bool Executor::is_cut_otherwise(const Binding& binding, const Grid& grid) const {
  const Split split = context_.distribution(grid).split;
  for (int rank = 0; rank < std::ssize(binding.boxes); ++rank) {
    if (binding.boxes[rank] != split.subdomain(rank)) return true;
  }
  return false;
}

void Executor::hand_back() {
  const auto is_away = [](const Field& field) {
    return field.binding && field.version > 1 && field.block && field.block != field.home;
  };
  // A swap may have left one field's value in another's View.
  for (Field& field : state_.fields) {
    if (!is_away(field) || std::none_of(state_.fields.begin(), state_.fields.end(), [&](const Field& other) {
          return other.home == field.block && is_away(other);
        }))
      continue;
    const FieldInfo info = field.info.value_or(FieldInfo{});
    BlockPtr block = acquire(info);
    copy(field.array, array_in(*block, info));
    assign(field, info, std::move(block));
  }
  for (const Field& field : state_.fields) {
    if (!field.binding || !field.binding->writable) continue;
    const Binding& binding = *field.binding;
    const Grid grid = field.info.value_or(FieldInfo{}).grid;
    if (is_cut_otherwise(binding, grid) && context_.space.can_run()) {
      context_.distribution(grid)
          .to_boxes([&](int rank) { return binding.boxes[rank]; }, {})
          .run(field.array, binding.array);
    } else if (is_away(field)) {
      copy(field.array, binding.array);
    }
  }
}

}  // namespace tessella::detail
