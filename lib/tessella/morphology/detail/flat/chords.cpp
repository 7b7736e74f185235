#include "tessella/morphology/detail/flat/flat.hpp"
#include "tessella/morphology/detail/flat/plane_ring.hpp"

namespace tessella::detail {
namespace {

template <class Key>
class Chords final : public SubtractingOperation {
  /// With fewer, packing costs more than it saves.
  static constexpr std::size_t fewest_chords_for_bits = 16;

 public:
  explicit Chords(const Pass& pass)
      : program_(chord_program(pass.window.in_order(pass.order))),
        bits_(pass.in_type == Type::boolean && program_.chords.size() >= fewest_chords_for_bits),
        ring_(pass, {key_pass<Key>(pass), pass.in_type}, program_.chords, bits_ ? PlaneRing<Key>::bit_lanes : 1) {}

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
  std::string algorithm() const override { return chords_name(bits_); }
  std::size_t workspace_bytes() const override { return ring_.workspace_bytes(); }

 private:
  ChordProgram program_;
  bool bits_;
  PlaneRing<Key> ring_;
};

}  // namespace

OperationPtr plan_chords(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device()) return plan_chords_on_device(pass);
  }
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<Chords<Key>>(pass); });
}

}  // namespace tessella::detail
