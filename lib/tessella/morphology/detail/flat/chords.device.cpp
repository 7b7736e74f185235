#include "tessella/morphology/detail/flat/flat.hpp"
#include "tessella/morphology/detail/flat/key_tiles.hpp"

// A team keeps a strip of the running row in registers, and widens it through shared memory.
namespace tessella::detail {
namespace {

constexpr int thread_words = 8;
constexpr int strip_words = block_threads * thread_words;
constexpr int longest_chord = strip_words / 2;

template <class Words>
struct ChordKernel {
  using Word = typename Words::Word;

  KeyTile<Words> tile;
  const ChordStep* steps;
  const Index* chords;
  int step_count;
  unsigned strips;   ///< in a plane
  unsigned results;  ///< of a strip
  Subtraction subtraction;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    Word* mine = team_scratch<Word>(team, strip_words + longest_chord) + team.team_rank();
    const unsigned z = team.league_rank() / strips;
    const unsigned first = (team.league_rank() - z * strips) * results + team.team_rank();
    const Word* words = tile.words + z * tile.plane + first;
    typename Words::Peak peaks[thread_words];
    for (int number = 0; number < step_count; ++number) {
      const ChordStep& step = steps[number];
      if (const int shifts = step.shift_count; shifts > 1) {
        team.team_barrier();
        TESSELLA_UNROLL
        for (int i = 0; i < thread_words; ++i) mine[i * block_threads] = peaks[i].keys();
        team.team_barrier();
        for (int shift = 1; shift < shifts; ++shift) {
          const Word* shifted = mine + step.shifts[shift];
          TESSELLA_UNROLL
          for (int i = 0; i < thread_words; ++i) peaks[i].raise(shifted[i * block_threads]);
        }
      }
      // Two chords at a time keep more loads under way; an odd one is read twice.
      for (int chord = step.first_chord, last = chord + step.chord_count - 1; chord <= last; chord += 2) {
        const Word* one = words + load_constant(chords + chord);
        const Word* other = words + load_constant(chords + lesser(chord + 1, last));
        TESSELLA_UNROLL
        for (int i = 0; i < thread_words; ++i) {
          peaks[i].raise(load_constant(one + i * block_threads));
          peaks[i].raise(load_constant(other + i * block_threads));
        }
      }
    }
    const auto store = [&](auto subtracts) {
      TESSELLA_UNROLL
      for (int i = 0; i < thread_words; ++i) {
        if (static_cast<unsigned>(team.team_rank() + i * block_threads) < results)
          tile.template store<subtracts.value>(z, first + i * block_threads, peaks[i].keys(), subtraction);
      }
    };
    subtraction ? store(std::true_type()) : store(std::false_type());
  }
};

template <class Words>
class DeviceChords final : public SubtractingOperation {
 public:
  explicit DeviceChords(const Pass& pass) : space_(pass.space), tiles_(pass, pass.erodes, 2 * strip_words) {
    const ChordProgram program = chord_program(chords_of(pass.window.in_order(pass.order), longest_chord));
    step_count_ = static_cast<int>(program.steps.size());
    results_ = (strip_words - (program.longest - 1)) / 32 * 32;
    steps_ = tables_.add(program.steps);
    chords_ = tables_.add(tiles_.offsets(program.chords));
    tables_.send(space_);
  }

  void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                       const Subtraction& subtraction) const override {
    tiles_.run(in, out, workspace, [&](const KeyTile<Words>& tile, Index planes, Index words) {
      const Index strips = ceil_div(words, results_);
      launch_teams<block_threads, sizeof(typename Words::Word) == 4 ? 4 : 2>(
          "tessella::morphology::chords", device_of(space_), planes * strips, block_threads,
          (strip_words + longest_chord) * Index{sizeof(typename Words::Word)},
          ChordKernel<Words>{tile, tables_.at<ChordStep>(steps_), tables_.at<Index>(chords_), step_count_,
                             static_cast<unsigned>(strips), static_cast<unsigned>(results_), subtraction});
    });
  }
  std::string algorithm() const override { return chords_name(Words::bits == 1); }
  std::size_t workspace_bytes() const override { return tiles_.workspace_bytes(); }

 private:
  Space space_;
  KeyTiles<Words> tiles_;
  Tables tables_;
  std::size_t steps_, chords_;
  int step_count_;
  Index results_;
};

}  // namespace

OperationPtr plan_chords_on_device(const Pass& pass) {
  if (pass.in_type == Type::boolean) return std::make_shared<DeviceChords<BitWords>>(pass);
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<DeviceChords<KeyWords<Key>>>(pass);
  });
}

}  // namespace tessella::detail
