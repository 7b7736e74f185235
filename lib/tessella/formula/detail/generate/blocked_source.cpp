#include "tessella/formula/detail/generate/blocked_source.hpp"

#include "tessella/core/detail/text.hpp"

// In the kernel, p0 is the newest plane of the input, and p1 and p2 are the thread's first row and column. A plane's
// age counts the iterations since it was made.
namespace tessella::detail {
namespace {

std::string wrapped(const std::string& index, Index length) {
  return text("((", index, ") % ", length, " + ", length, ") % ", length);
}

}  // namespace

BlockedWriter::BlockedWriter(const GridJob& job, const Program& program, const TimeBlock& block, const Index3& cells)
    : CudaWriter(job, program, marching_order(job)),
      block_(block),
      cells_(cells),
      width_(order_(width_of(reach_of(program.reads)))),
      whole_packs_(has_whole_packs(job, order_, cells[2])),
      real_(c_type(job.outputs[0])),
      pack_(text("Pack<", real_, ", ", cells[2], ">")),
      lag_(width_[0]) {
  write_iteration();
  if (!reads_too_early_) return;
  ++lag_;
  write_iteration();
}

bool BlockedWriter::is_open(int axis) const { return edges(0, axis).low == Rule::periodic; }

Index BlockedWriter::shared_planes() const {
  Index planes = 0;
  for (const auto& [level, age] : shared_ages_) planes += age + 1;
  return planes;
}

Index BlockedWriter::held_planes() const {
  auto planes = static_cast<Index>(2 * job_.inputs.size());
  for (const auto& [level, age] : held_ages_) planes += age;
  return planes;
}

/// Threads at a block's border read this far beyond the rings. No result depends on what they find.
Index BlockedWriter::margin(const BlockShape& shape) const {
  return (width_[1] * shape.threads[2] + ceil_div(width_[2], cells_[2])) * cells_[2];
}

Index BlockedWriter::shared_bytes(const BlockShape& shape) const {
  return (shared_planes() * volume(shape.threads) * volume(cells_) + 2 * margin(shape)) * size_of(job_.outputs[0]);
}

std::string BlockedWriter::held(const Level& level, Index age, const Index3& cell) const {
  return text("h", level.first, "_", level.second, "_", age, "[", cell[1], "].v[", cell[2], "]");
}

std::string BlockedWriter::ring(const Level& level, Index age) const {
  const std::string name = text(level.first, "_", level.second);
  return text("(ring", name, " + (turn + depth", name, " - ", age, ") % depth", name, " * area)");
}

std::string BlockedWriter::coordinate(int axis, const Index3& cell) const {
  return text("(p", axis, " + ", axis == 0 ? -level_ * lag_ : cell[axis], ")");
}

std::string BlockedWriter::index(int axis, const Index3& cell) {
  return named("int", is_open(axis) ? wrapped(coordinate(axis, cell), lengths_[axis]) : coordinate(axis, cell));
}

/// A cell of the level before this one, counted from this level's plane and the thread's first cell.
std::string BlockedWriter::stored(int field, const Index3& cell) {
  const Level level{field, block_.successors[field] < 0 ? 0 : level_ - 1};
  const Index age = (level_ - level.second) * lag_ - cell[0];
  if (Box3{{}, cells_}.contains({0, cell[1], cell[2]})) {
    held_ages_[level] = greater(held_ages_[level], age);
    return held(level, age, cell);
  }
  reads_too_early_ |= age == 0;
  shared_ages_[level] = greater(shared_ages_[level], age);
  const Index lane = (cell[2] % cells_[2] + cells_[2]) % cells_[2];
  const std::string pack = text(ring(level, age), "[", cell[1], " * pitch + ", (cell[2] - lane) / cells_[2], "]");
  return text(named(pack_, pack), ".v[", lane, "]");
}

/// Applies the faces of the logical axes up to `logical`. A cell that is `gap` from a face reads a known cell in place
/// of its neighbour, and only some of a thread's cells can lie there.
std::string BlockedWriter::resolved(const Read& read, const Index3& cell, Index3 offset, int logical) {
  if (logical < 0) return stored(read.field, cell + offset);
  const int axis = order_.inverse().logical[logical];
  const Index step = offset[axis];
  std::string value = resolved(read, cell, offset, logical - 1);
  for (Index gap = 0; gap < std::abs(step) && !is_open(axis); ++gap) {
    const Index at = step < 0 ? gap : lengths_[axis] - 1 - gap;
    if (at % cells_[axis] != cell[axis]) continue;
    const Index image = edges(read.field, axis).ghost(at + step).index;
    offset[axis] = image - at;
    const std::string beyond =
        ghost(read, axis, step > 0, resolved(read, cell, offset, logical - 1), text(image - at - step));
    value = named(real_, text(coordinate(axis, cell), " == ", at, " ? ", beyond, " : ", value));
  }
  return value;
}

/// Within a plane of the arrays.
std::string BlockedWriter::place(const Index3& cell) const { return text("(row", cell[1], " + column", cell[2], ")"); }

std::string BlockedWriter::is_mine(const Index3& cell) const {
  std::string test = "mine";
  for (const int axis : {1, 2}) {
    const std::string at = text(" && p", axis, " + ", axis == 2 && whole_packs_ ? 0 : cell[axis]);
    if (order_(job_.box).extent(axis) < lengths_[axis]) {
      test += text(at, " >= int(a.begin[", axis, "])", at, " < int(a.end[", axis, "])");
    } else if (lengths_[axis] % cells_[axis] != 0) {
      test += text(at, " < ", lengths_[axis]);
    }
  }
  return test;
}

std::string BlockedWriter::fetch(const std::string& plane) const {
  std::string code = text("{ const long long first = ",
                          is_open(0) ? wrapped(plane, lengths_[0]) : text("min(", plane, ", ", lengths_[0] - 1, ")"),
                          " * ", lengths_[1] * lengths_[2], "LL;\n");
  for (std::size_t field = 0; field < job_.inputs.size(); ++field) {
    const std::string type = c_type(job_.inputs[field].type);
    const std::string cells = text("((const ", type, "*)a.in[", field, "] + first + ");
    each_cell({{}, {1, cells_[1], whole_packs_ ? 1 : cells_[2]}}, [&](const Index3& cell) {
      code += whole_packs_
                  ? text("next", field, "[", cell[1], "] = *(const Pack<", type, ", ", cells_[2], ">*)", cells,
                         place(cell), ");\n")
                  : text("next", field, "[", cell[1], "].v[", cell[2], "] = __ldg", cells, place(cell), ");\n");
    });
  }
  return code + "}\n";
}

void BlockedWriter::write_level() {
  const bool last = level_ == block_.passes;
  const auto each_output = [&](const auto& visit) {
    for (int field = 0; field < std::ssize(block_.successors); ++field) {
      if (block_.successors[field] >= 0) visit(Level{field, level_}, block_.successors[field]);
    }
  };
  each_cell({{}, cells_}, [&](const Index3& cell) {
    const std::vector<std::string> values = outputs_at(cell);
    each_output(
        [&](const Level& level, int output) { body_ += text(held(level, 0, cell), " = ", values[output], ";\n"); });
  });
  const std::string plane = coordinate(0, {});
  body_ += text("if (mine && ", plane, " >= begin && ", plane, " < end) {\n");
  each_output([&](const Level& level, int output) {
    held_ages_.try_emplace(level);
    const std::string target =
        text("((", real_, "*)a.out[", output, "] + ", plane, " * ", lengths_[1] * lengths_[2], "LL + ");
    const std::string poison = text("poison", output, "_", level_);
    each_cell({{}, cells_}, [&](const Index3& cell) {
      body_ += text("if (", is_mine(cell), ") { ", poison, " = fma(", held(level, 0, cell), ", ", real_, "(0), ",
                    poison, ");");
      if (last && !whole_packs_) body_ += text(" *", target, place(cell), ") = ", held(level, 0, cell), ";");
      if (last && whole_packs_ && cell[2] == 0)
        body_ += text(" *(", pack_, "*)", target, place(cell), ") = h", level.first, "_", level_, "_0[", cell[1], "];");
      body_ += " }\n";
    });
  });
  body_ += "}\n";
}

void BlockedWriter::write_iteration() {
  held_ages_.clear();
  shared_ages_.clear();
  iteration_.clear();
  for (int field = 0; field < std::ssize(job_.inputs); ++field) {
    held_ages_.try_emplace({field, 0});
    each_cell({{}, cells_}, [&](const Index3& cell) {
      iteration_ += text(held({field, 0}, 0, cell), " = next", field, "[", cell[1], "].v[", cell[2], "];\n");
    });
  }
  iteration_ += text("if (p0 + 1 < end + ", block_.passes * width_[0], ") ", fetch("(p0 + 1)"));
  for (level_ = 1; level_ <= block_.passes; ++level_) {
    write_level();
    iteration_ += "{\n" + take_statements() + "}\n";
  }
  for (const auto& [level, oldest] : shared_ages_) {
    for (Index row = 0; row < cells_[1]; ++row)
      iteration_ += text(ring(level, 0), "[", row, " * pitch] = h", level.first, "_", level.second, "_0[", row, "];\n");
  }
  for (const auto& [level, oldest] : held_ages_) {
    for (Index age = oldest; age > 0; --age)
      each_cell({{}, cells_}, [&, &own = level](const Index3& cell) {
        iteration_ += held(own, age, cell) + " = " + held(own, age - 1, cell) + ";\n";
      });
  }
}

std::string BlockedWriter::source(const BlockShape& shape) const {
  std::string code = head(volume(shape.threads));
  code += "const int3 block = block_of(a, blockIdx.x);\nconst int b0 = block.x, b1 = block.y, b2 = block.z;\n";
  code += text("extern __shared__ ", pack_, " rings[];\nconstexpr int pitch = ", shape.threads[2],
               ", area = ", volume(shape.threads) * cells_[1],
               ";\nconst int t1 = threadIdx.x / pitch, t2 = threadIdx.x % pitch;\n",
               "const int begin = int(a.begin[0]) + b0 * int(a.planes), end = min(begin + int(a.planes), "
               "int(a.end[0]));\nbool mine = true;\n");
  for (const int axis : {1, 2}) {
    const Index stores = shape.threads[axis] * cells_[axis] - 2 * shape.halo[axis];
    code += text("const int p", axis, " = b", axis, " * ", stores, " + t", axis, " * ", cells_[axis], " - ",
                 shape.halo[axis], ";\nmine &= p", axis, " >= b", axis, " * ", stores, " && p", axis, " < min(b", axis,
                 " * ", stores, " + ", stores, ", ", lengths_[axis], ");\n");
    for (Index i = 0; i < cells_[axis]; ++i) {
      const std::string at = text("p", axis, " + ", i);
      const Index farthest = lengths_[axis] - (axis == 2 && whole_packs_ ? cells_[2] : 1);
      code += text("const int ", axis == 1 ? "row" : "column", i, " = ",
                   is_open(axis) ? wrapped(at, lengths_[axis]) : text("max(0, min(", at, ", ", farthest, "))"), " * ",
                   axis == 1 ? lengths_[2] : 1, ";\n");
    }
  }
  Index planes = 0;
  for (const auto& [level, oldest] : shared_ages_) {
    const std::string name = text(level.first, "_", level.second);
    code +=
        text("constexpr unsigned depth", name, " = ", oldest + 1, ";\n", pack_, "* const ring", name, " = rings + (",
             margin(shape) / cells_[2], " + ", planes, " * area + t1 * ", cells_[1], " * pitch + t2);\n");
    planes += oldest + 1;
  }
  for (const auto& [level, oldest] : held_ages_) {
    for (Index age = 0; age <= oldest; ++age)
      code += text(pack_, " h", level.first, "_", level.second, "_", age, "[", cells_[1], "] = {};\n");
  }
  for (std::size_t field = 0; field < job_.inputs.size(); ++field)
    code += text("Pack<", c_type(job_.inputs[field].type), ", ", cells_[2], "> next", field, "[", cells_[1], "];\n");
  std::string verdicts;
  for (std::size_t output = 0; output < job_.outputs.size(); ++output) {
    for (int level = 1; level <= block_.passes; ++level) {
      code += text(real_, " poison", output, "_", level, " = 0;\n");
      verdicts += text("if (poison", output, "_", level, " != 0 && a.first) atomicMin(a.first + ", output,
                       ", a.tick + ", level - 1, ");\n");
    }
  }
  const std::string first = text("begin - ", block_.passes * width_[0]);
  return text(code, "int p0 = ", is_open(0) ? first : "max(0, " + first + ")", ";\n", fetch("p0"),
              "#pragma unroll 2\nfor (unsigned turn = 0; p0 < end + ", block_.passes * lag_, "; ++p0, ++turn) {\n",
              iteration_, "__syncthreads();\n}\n", verdicts, "}\n");
}

}  // namespace tessella::detail
