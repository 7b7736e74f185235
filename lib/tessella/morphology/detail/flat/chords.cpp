#include "tessella/morphology/detail/flat/flat.hpp"
#include "tessella/morphology/detail/flat/plane_ring.hpp"
#include "tessella/morphology/detail/staircase/staircase.hpp"

namespace tessella::detail {
namespace {

template <class Key>
class Chords final : public SubtractingOperation {
  /// With fewer, packing costs more than it saves.
  static constexpr Index fewest_accesses_for_bits = 16;

 public:
  /// Without levels, the chords lie in planes.
  Chords(const Pass& pass, const SharedChords& chords)
      : program_(chord_program(chords.chords)),
        shares_(!chords.levels.empty()),
        bits_(pass.in_type == Type::boolean && chords.accesses() >= fewest_accesses_for_bits),
        ring_(pass, {key_pass<Key>(pass), pass.in_type}, program_.chords, bits_ ? PlaneRing<Key>::bit_lanes : 1,
              chords.levels) {}

  void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                       const Subtraction& subtraction) const override {
    const auto combine = bits_ ? ring_.stream().loops.unite : ring_.stream().loops.greatest;
    ring_.run(
        "tessella::morphology::chords", in, out, workspace,
        [&](Key* results, KeyRows<Key> chords, Index count, Lookahead& ahead) {
          run_chords(program_, combine, results, chords, count, ahead);
        },
        subtraction);
  }
  std::string algorithm() const override { return shares_ ? shared_chords_name(bits_) : chords_name(bits_); }
  std::size_t workspace_bytes() const override { return ring_.workspace_bytes(); }

 private:
  ChordProgram program_;
  bool shares_;
  bool bits_;
  PlaneRing<Key> ring_;
};

OperationPtr plan_on_host(const Pass& pass, const SharedChords& chords) {
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<Chords<Key>>(pass, chords); });
}

}  // namespace

OperationPtr plan_chords(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device()) return plan_chords_on_device(pass);
  }
  return plan_on_host(pass, {{}, chords_of(pass.window.in_order(pass.order))});
}

OperationPtr plan_shared_chords(const Pass& pass, double rival) {
  if constexpr (has_device) {
    if (pass.space.on_device()) {
      const std::optional<Staircase> staircase = plan_staircase(pass);
      if (!staircase || staircase->cost >= rival) return nullptr;
      return (staircase->marching_levels != 0 ? plan_marching_staircase : plan_staircase_on_device)(pass, *staircase);
    }
  }
  const std::optional<SharedChords> shared = share_chords(pass.window.in_order(pass.order));
  return shared && static_cast<double>(shared->accesses()) < rival ? plan_on_host(pass, *shared) : nullptr;
}

double cost_of_chords(const Pass& pass) {
  const std::vector<Chord> chords = chords_of(pass.window.in_order(pass.order));
  const auto reads = static_cast<double>(chords.size());
  if (!pass.space.on_device()) return reads;
  const auto steps = static_cast<double>(chord_program(chords).steps.size());
  const double bytes = pass.in_type == Type::boolean ? 0.3 : size_of(pass.in_type);
  return 0.3 + 0.2 * size_of(pass.in_type) + bytes * (0.0125 * reads + 0.03 * steps);
}

}  // namespace tessella::detail
