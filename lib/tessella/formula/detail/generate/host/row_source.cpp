#include "tessella/formula/detail/generate/host/row_source.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/generate/host/row_prelude.hpp"
#include "tessella/formula/detail/generate/source_writer.hpp"

// The formula is written up to three times: for a row's first vector, for those within, and for its last. At a face,
// the ghost cells are shuffled out of the row's first and last vectors, so no row is copied.
namespace tessella::detail {
namespace {

/// A second form of the kernel pays where it saves this many addresses, and the rest then fit the registers.
constexpr std::size_t fewest_rows_to_pack = 8;
constexpr std::size_t most_packed_inputs = 6;

class RowWriter final : public SourceWriter {
 public:
  RowWriter(const GridJob& job, const Program& program, const RowLayout& layout)
      : SourceWriter(job, program, layout.order), layout_(layout) {
    for (const Read& read : program.reads) code_.sources.push_back(source_of(read));
    std::ranges::sort(code_.sources);
    code_.sources.erase(std::unique(code_.sources.begin(), code_.sources.end()), code_.sources.end());
  }

  RowCode write() && {
    const std::string row = one_row();
    code_.source = text(
        TESSELLA_QUOTE(TESSELLA_ROWS_ARGUMENTS), "\nnamespace {\nconstexpr int lanes = ", layout_.lanes, ";",
        row_prelude, functions(), "template <bool packed> INLINE unsigned rows(const RowsArguments& a) {\n", locals(),
        "for (I y = 0, to = 0; y < a.rows; ++y, to += a.target_pitch) {\n", row_pointers(), row, "}\nreturn 0");
    for (std::size_t i = 0; i < job_.outputs.size(); ++i) code_.source += text(" | has_nan(poison", i, ") << ", i);
    code_.source += text(";\n}\n}\nextern \"C\" unsigned formula(const RowsArguments& a) {\n", packed_call(),
                         "return rows<false>(a);\n}\n");
    return std::move(code_);
  }

 private:
  enum class Part { first, inner, last };

  RowSource source_of(const Read& read) const { return {read.field, order_(read.offset)[0], order_(read.offset)[1]}; }
  std::string real(bool wide) const override { return wide ? "Doubles" : "Floats"; }
  static std::string scalar(bool wide) { return wide ? "double" : "float"; }
  std::string converted(bool wide, const std::string& value) const override {
    return text("as<", real(wide), ">(", value, ")");
  }

  /// Inner vectors cover the cells from `next` to `stop`, and the last that reads no ghost begins at `latest`. Where
  /// the row is no multiple of a vector, their loop runs once more from there, and overlaps what it has done.
  std::string one_row() {
    const Box3 reach = layout_.has_faces ? order_(reach_of(program_.reads)) : no_reach;
    std::string code = "I next = begin, stop = end, latest = end - lanes;\n";
    if (reach.begin[2] < 0) code += text("if (begin == 0) {\n", lone_vector(Part::first, "0"), "next = lanes; }\n");
    if (reach.end[2] > 1) code += text("if (end == length) { stop -= lanes; latest -= ", reach.end[2] - 1, "; }\n");
    code += text("while (next < stop) { I x = next < latest ? next : latest, fetched = x * pace / lanes;\ndo {\n",
                 vector_at(Part::inner), "fetched += pace; } while ((x += lanes) <= latest);\n",
                 "next = x - lanes < latest ? x : stop; }\n");
    if (reach.end[2] > 1) code += text("if (end == length) {\n", lone_vector(Part::last, "length - lanes"), "}\n");
    return code;
  }

  std::string lone_vector(Part part, const char* x) {
    return text("const I x = ", x, ", fetched = x * pace / lanes;\n", vector_at(part));
  }

  std::string vector_at(Part part) {
    part_ = part;
    for (std::size_t i = 0; i < layout_.inputs.size(); ++i)
      body_ += text("__builtin_prefetch(row", code_.sources.size() + i, " + fetched, 0, 2);\n");
    const std::vector<std::string> values = outputs_at({});
    for (std::size_t i = 0; i < values.size(); ++i) {
      body_ +=
          text("poison", i, " = fma(", values[i], ", ", real(program_.outputs[i].wide), "{}, poison", i, ");\n",
               "store(out", i, " + to + x, ", converted(job_.outputs[i] == Type::float64, values[i]), ", streams);\n");
    }
    return take_statements();
  }

  std::string locals() const {
    std::string code =
        "const I begin = a.begin, end = a.end, length = a.length, pace = a.pace;\nconst bool streams = a.streams;\n";
    for (const auto& [number, wide] : used_uniforms_) {
      code += text("const ", real(wide), " ", uniform_name(number, wide), " = all<", real(wide), ">(a.", scalar(wide),
                   "s[", number, "]);\n");
    }
    for (std::size_t i = 0; i < job_.outputs.size(); ++i) {
      const std::string type = c_type(job_.outputs[i]);
      code += text(type, "* const out", i, " = (", type, "*)a.targets[", i, "]; ", real(program_.outputs[i].wide),
                   " poison", i, "{};\n");
    }
    return code;
  }

  std::string row_pointers() const {
    std::string code;
    const std::size_t sources = code_.sources.size();
    for (std::size_t i = 0; i < sources + layout_.inputs.size(); ++i) {
      const std::string type =
          c_type(i < sources ? layout_.inputs[code_.sources[i].field] : job_.inputs[i - sources].type);
      code += text("const ", type, "* const row", i, " = ");
      if (i < sources && first_of(i) != i) code += text("packed ? row", first_of(i), " + ", packed_distance(i), " : ");
      code += text("(const ", type, "*)((const char*)a.sources[", i, "] + y * a.pitches[", i, "]);\n");
    }
    return code;
  }

  /// The first source of the same field.
  std::size_t first_of(std::size_t source) const {
    return std::ranges::find(code_.sources, code_.sources[source].field, &RowSource::field) - code_.sources.begin();
  }
  /// From that one, in the cells of a packed array.
  Index packed_distance(std::size_t source) const {
    const RowSource& from = code_.sources[first_of(source)];
    const RowSource& to = code_.sources[source];
    return dot({to.plane - from.plane, to.row - from.row, 0}, numbering(order_(job_.shape)));
  }

  /// A wide stencil has more rows than the processor has registers. Away from the faces, one serves for each field.
  std::string packed_call() const {
    std::vector<std::string> conditions;
    for (std::size_t i = 0; i < code_.sources.size(); ++i) {
      if (first_of(i) == i) continue;
      conditions.push_back(text("(const char*)a.sources[", i, "] - (const char*)a.sources[", first_of(i),
                                "] == ", packed_distance(i) * size_of(layout_.inputs[code_.sources[i].field]),
                                " && a.pitches[", i, "] == a.pitches[", first_of(i), "]"));
    }
    if (!layout_.has_faces || conditions.size() < fewest_rows_to_pack || layout_.inputs.size() > most_packed_inputs)
      return {};
    return text("if (", joined(conditions, " && "), ") return rows<true>(a);\n");
  }

  /// Operators work on whole vectors. Functions go lane by lane, and those of the maths library are not inlined.
  std::string functions() const {
    std::string code = text(TESSELLA_QUOTE(TESSELLA_RANDOM_FUNCTIONS(INLINE)), "\nconst Doubles lane_numbers = {",
                            for_lanes([](Index lane) { return text(lane); }), "};\n",
                            "__attribute__((noinline)) inline Doubles random_cells(double seed, I first, I step) {\n",
                            "Doubles r; for (int i = 0; i < lanes; ++i) r[i] = random_cell(seed, first + i * step);\n",
                            "return r; }\n");
    for (const Op op : used_ops_) {
      const std::string head = text("V op", static_cast<int>(op), "(V a, V b = V{}, V c = V{}) { ");
      if (op < Op::abs) {
        code += text("#define T(value) (V{} + value)\ntemplate <class V> INLINE ", head, "return ", info_of(op).source,
                     "; }\n#undef T\n");
      } else {
        code += text("template <class V> ", op < Op::modulo ? "INLINE " : "__attribute__((noinline)) ", head,
                     "V r; for (int i = 0; i < lanes; ++i) r[i] = [](auto a, auto b) { return ", info_of(op).source,
                     "; }(a[i], b[i]); return r; }\n");
      }
    }
    return code;
  }

  template <class Text>
  std::string for_lanes(const Text& text_of) const {
    std::vector<std::string> texts;
    texts.reserve(layout_.lanes);
    for (Index lane = 0; lane < layout_.lanes; ++lane) texts.push_back(text_of(lane));
    return joined(texts);
  }

  std::string first_index(int logical) const {
    constexpr const char* steps[] = {"", " + y", " + x"};
    return text("(a.global[", logical, "]", steps[order_.inverse().logical[logical]], ")");
  }
  std::string global_index(int logical, const Index3& /*cell*/) override {
    return text("all<Doubles>(double", first_index(logical), ")",
                logical == order_.logical[2] ? " + lane_numbers" : "");
  }
  std::string random(const std::string& seed, const Index3& /*cell*/) override {
    const Index3 numbers = numbering(job_.placement.whole);
    return text("random_cells(", seed, "[0], ", first_index(0), " * ", numbers[0], " + ", first_index(1), " * ",
                numbers[1], " + ", first_index(2), ", ", numbers[order_.logical[2]], ")");
  }

  std::string loaded(const Read& read, const std::string& index) {
    const auto source = std::ranges::find(code_.sources, source_of(read)) - code_.sources.begin();
    return named(real(read.wide), converted(read.wide, text("load(row", source, " + ", index, ")")));
  }

  std::string load(const Read& read, const Index3& /*cell*/) override {
    const Index offset = order_(read.offset)[2];
    const bool leaves = part_ == Part::first ? offset < 0 : part_ == Part::last && offset > 0;
    return leaves ? across_face(read, offset) : loaded(read, text("x + ", offset));
  }

  /// Lane i of the row's first vector is picked by i, and that of its last by `lanes` + i.
  std::string across_face(const Read& read, Index offset) {
    const AxisEdges& axis = edges(read.field, 2);
    const Index lanes = layout_.lanes;
    const Index last = axis.length - lanes;
    const auto ghost_of = [&](Index lane) { return axis.ghost((part_ == Part::first ? 0 : last) + lane + offset); };
    const std::string picks = for_lanes([&](Index lane) {
      const Index index = ghost_of(lane).index;
      return text((part_ == Part::first ? index < lanes : index < last) ? index : lanes + index - last);
    });
    const std::string type = real(read.wide);
    std::string images =
        named(type, text("pick<", picks, ">(", loaded(read, "0"), ", ", loaded(read, "length - lanes"), ")"));
    bool copies = true;
    for (Index lane = 0; lane < lanes; ++lane) copies &= ghost_of(lane).plain();
    if (copies) return images;
    const auto numbers = [&](double Ghost::*part) {
      return text(type, "{", for_lanes([&](Index lane) {
                    if (ghost_of(lane).plain()) return std::string("0");
                    return text("a.", scalar(read.wide), "s[", place_of(ghost_of(lane).*part), "]");
                  }),
                  "}");
    };
    std::string ghosts = numbers(&Ghost::shift);
    if (axis.rule(offset > 0) == Rule::robin) {
      const std::string read_lanes =
          for_lanes([&](Index lane) { return text(ghost_of(lane).factor != 0 ? lane : lanes); });
      ghosts += text(" + ", numbers(&Ghost::factor), " * pick<", read_lanes, ">(", images, ", ", type, "{})");
    } else if (const double sign = axis.map(offset > 0).factor; sign != 0) {
      ghosts += (sign > 0 ? " + " : " - ") + images;
    }
    return named(
        type, text("pick<", for_lanes([&](Index lane) { return text(ghost_of(lane).plain() ? lane : lanes + lane); }),
                   ">(", images, ", ", ghosts, ")"));
  }

  /// Its place among the kernel's numbers.
  std::size_t place_of(double value) {
    code_.ghost_numbers.push_back(value);
    return program_.uniforms.size() + code_.ghost_numbers.size() - 1;
  }

  const RowLayout& layout_;
  RowCode code_;
  Part part_ = Part::inner;
};

}  // namespace

RowCode row_code(const GridJob& job, const Program& program, const RowLayout& layout) {
  return RowWriter(job, program, layout).write();
}

}  // namespace tessella::detail
