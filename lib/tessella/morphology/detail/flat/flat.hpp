#pragma once
#include "tessella/morphology/detail/flat/chord_program.hpp"
#include "tessella/morphology/detail/flat/key_loops.hpp"

// The kernels for flat elements. Input and output have one type.
namespace tessella::detail {

/// Any flat element, at the cost of its cross-section.
OperationPtr plan_chords(const Pass& pass);
OperationPtr plan_chords_on_device(const Pass& pass);
/// The same from partial maxima that chords share. Null unless that costs less than `rival`.
OperationPtr plan_shared_chords(const Pass& pass, double rival);
/// On the host, the rows that a row of results reads. On a device, about the milliseconds that an H100 takes for
/// 512³ cells.
double cost_of_chords(const Pass& pass);
inline std::string chords_name(bool bits) { return bits ? "chords on bits" : "chords"; }
inline std::string shared_chords_name(bool bits) { return "shared " + chords_name(bits); }

/// Runs the steps on a strip. `chords` has a row for each of the program's chords.
template <class Key>
void run_chords(const ChordProgram& program, decltype(KeyLoops<Key>::greatest) combine, Key* running,
                KeyRows<Key> chords, Index count, Lookahead& ahead) {
  for (const ChordStep& step : program.steps) {
    const Key* shifted[most_shifts];
    for (int i = 0; i < most_shifts; ++i) shifted[i] = running + step.shifts[i];
    combine(running, {std::span(shifted, step.shift_count)},
            {chords.rows.subspan(step.first_chord, step.chord_count), chords.offset}, count, ahead);
  }
}

}  // namespace tessella::detail
