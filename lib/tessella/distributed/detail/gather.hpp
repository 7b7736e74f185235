#pragma once

#include <optional>

#include "tessella/distributed/detail/pieces.hpp"

namespace tessella::detail {

struct HaloInput {
  Type type;
  Halo halo;
};

/// Cuts a rank's work into pieces, and brings each the cells that it reads.
class Gather {
 public:
  /// `computed(rank)` is the box that a rank computes. The gathered pieces take their memory from `arena`. An interior
  /// lies within the `regular` cells.
  Gather(const Distribution& grid, int rank, const std::vector<HaloInput>& inputs, const BoxOfRank& computed,
         Arena& arena, const std::optional<Box3>& regular = {});

  const std::vector<Piece>& pieces() const { return pieces_; }

  /// Calls `work(number, inputs)` for each piece, and for an interior while the messages are under way.
  template <class Work>
  void run(std::span<const Array> blocks, std::byte* workspace, const Work& work) const {
    run_pieces(blocks, workspace, std::cref(work));  // a reference, so that std::function allocates nothing
  }

 private:
  void run_pieces(std::span<const Array> blocks, std::byte* workspace,
                  const std::function<void(std::size_t, std::span<const Array>)>& work) const;

  std::vector<Piece> pieces_;
  std::vector<Array> interior_;        ///< each input, without data
  std::vector<Arena::Cells> borders_;  ///< each input of each gathered piece
  std::optional<Exchange> exchange_;
  mutable std::vector<Array> own_, gathered_;  ///< of the latest run
};

}  // namespace tessella::detail
