#include "tessella/formula/detail/interpret/evaluator.hpp"
#include "tessella/stencil/detail/linear/pack_reader.hpp"

// The device's general evaluator. Each thread follows the instructions for a pack of cells.
namespace tessella::detail {
namespace {

/// Not inlined: the library's functions are long, and a pack would hold a copy of them for each cell.
template <class T>
TESSELLA_FUNCTION __attribute__((noinline)) T call_library(Op op, T a, T b) {
  return apply_op<T>(op, a, b, a);
}

struct Code {
  const Instruction* instructions;
  const Operand* terms;
  const Output* outputs;
  int instruction_count, output_count;
  Order logical;
  Placement placement;
  Index3 numbers;
};

template <int Cells, int Registers>
struct PackKernel {
  union Register {
    float narrow[Cells];
    double wide[Cells];
  };
  PackReader<Cells> reader;
  Code code;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION static T* cells_of(Register& reg) {
    if constexpr (sizeof(T) == 4) {
      return reg.narrow;
    } else {
      return reg.wide;
    }
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void fetch(const Operand& operand, const Index3& first, Register* registers,
                                         T (&values)[Cells]) const {
    if (operand.kind == Operand::Kind::read) return reader.load(operand.number, first, values);
    TESSELLA_UNROLL
    for (int i = 0; i < Cells; ++i) {
      values[i] = operand.kind == Operand::Kind::reg ? cells_of<T>(registers[operand.number])[i]
                                                     : static_cast<T>(reader.uniforms[operand.number]);
    }
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void compute(const Instruction& instruction, const Index3& first,
                                           Register* registers) const {
    T result[Cells];
    if (instruction.op == Op::sum) {
      sum_pack(instruction.sum, reader.uniforms, result, [&](int term, T(&values)[Cells]) {
        fetch(code.terms[instruction.first_term + term], first, registers, values);
      });
    } else {
      T operands[3][Cells]{};
      TESSELLA_UNROLL
      for (int i = 0; i < 3; ++i) {
        if (instruction.operands[i].kind != Operand::Kind::none)
          fetch(instruction.operands[i], first, registers, operands[i]);
      }
      switch (instruction.op) {
#define TESSELLA_OP(name, ...)                                                                                         \
  case Op::name:                                                                                                       \
    for (int i = 0; i < Cells; ++i) result[i] = apply_op<T>(Op::name, operands[0][i], operands[1][i], operands[2][i]); \
    break;
        TESSELLA_ARITHMETIC_OPS(TESSELLA_OP)
#undef TESSELLA_OP
        default:
          for (int i = 0; i < Cells; ++i) result[i] = call_library(instruction.op, operands[0][i], operands[1][i]);
      }
    }
    TESSELLA_UNROLL
    for (int i = 0; i < Cells; ++i) cells_of<T>(registers[instruction.result])[i] = result[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION void place(const Instruction& instruction, const Index3& first,
                                         Register* registers) const {
    Register& result = registers[instruction.result];
    for (int i = 0; i < Cells; ++i) {
      const Index3 cell = code.placement.global(code.logical(reader.cell(first, i)));
      if (instruction.op == Op::narrow) {
        result.narrow[i] = static_cast<float>(registers[instruction.operands[0].number].wide[i]);
      } else if (instruction.op == Op::index) {
        result.wide[i] = static_cast<double>(cell[instruction.axis]);
      } else {
        result.wide[i] = random_cell(reader.uniforms[instruction.operands[0].number], dot(cell, code.numbers));
      }
    }
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void store(int output, const Index3& first, Register* registers) const {
    T values[Cells]{};
    fetch(code.outputs[output].value, first, registers, values);
    reader.store(output, first, values);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index3 first = reader.first_cell(thread);
    Register registers[Registers];
    for (int number = 0; number < code.instruction_count; ++number) {
      const Instruction& instruction = code.instructions[number];
      if (!is_pure(instruction.op) && instruction.op != Op::sum) {
        place(instruction, first, registers);
      } else {
        instruction.wide ? compute<double>(instruction, first, registers)
                         : compute<float>(instruction, first, registers);
      }
    }
    for (int output = 0; output < code.output_count; ++output) {
      code.outputs[output].wide ? store<double>(output, first, registers) : store<float>(output, first, registers);
    }
  }
};

class PackEvaluator final : public Operation {
  static constexpr int few_registers = 16;

 public:
  PackEvaluator(const GridJob& job, const Program& program)
      : plan_(job, program.reads, tables_), registers_(program.registers) {
    const std::size_t instructions = tables_.add(program.instructions);
    const std::size_t terms = tables_.add(program.terms);
    const std::size_t outputs = tables_.add(program.outputs);
    tables_.send(job.space);
    code_ = {tables_.at<Instruction>(instructions),
             tables_.at<Operand>(terms),
             tables_.at<Output>(outputs),
             static_cast<int>(program.instructions.size()),
             static_cast<int>(program.outputs.size()),
             job.order.inverse(),
             job.placement,
             numbering(job.placement.whole)};
  }

  void run(const Call& call) const override {
    if (registers_ <= few_registers) return launch<4, few_registers>(call);
    launch<1, most_registers>(call);
  }
  std::string algorithm() const override { return "general"; }

 private:
  template <int Cells, int Registers>
  void launch(const Call& call) const {
    plan_.launch<Cells>("tessella::formula::packs", call, tables_, [&](const PackReader<Cells>& reader) {
      return PackKernel<Cells, Registers>{reader, code_};
    });
  }

  Tables tables_;
  PackPlan plan_;
  int registers_;
  Code code_{};
};

struct ChangeUniforms {
  double* uniforms;
  UniformChanges changes;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    uniforms[changes.places[at[2]]] = changes.values[at[2]];
  }
};

}  // namespace

OperationPtr plan_pack_evaluator(const GridJob& job, const Program& program) {
  return std::make_shared<PackEvaluator>(job, program);
}

void change_uniforms(const Space& space, double* uniforms, const UniformChanges& changes) {
  launch_threads("tessella::formula::uniforms", device_of(space), {{}, {1, 1, changes.count}}, {},
                 ChangeUniforms{uniforms, changes});
}

}  // namespace tessella::detail
