#pragma once

#include "tessella/distributed/detail/distribution.hpp"

namespace tessella::detail {

struct HaloInput {
  Type type;
  Index3 width;   ///< how far a cell reads on each axis, either way
  bool periodic;  ///< on the split axis
};

/// Cuts a rank's work into pieces, and brings each the cells that it reads. Fields have no margins: the interior
/// reads the subdomain as it lies, while the planes beside it gather in the workspace with their halos.
class Halos {
 public:
  struct Piece {
    Box3 out;
    Box3 in;
    bool gathered;
  };

  /// `computed(rank)` is the box that a rank computes; by default, its subdomain.
  Halos(const Distribution& grid, std::vector<HaloInput> inputs, std::function<Box3(int)> computed = {});

  const std::vector<Piece>& pieces() const { return pieces_; }
  /// Whether the pieces of a periodic input reach beyond the split axis's ends. If not, they hold all of that axis.
  bool wraps() const { return wraps_; }
  std::size_t workspace_bytes() const { return workspace_bytes_; }

  /// Collective. Calls `work(number, inputs)` for each piece.
  template <class Work>
  void run(std::span<const Array> subdomains, std::byte* workspace, const Work& work) const {
    run_pieces(subdomains, workspace, std::cref(work));  // a reference, so that std::function allocates nothing
  }

 private:
  void run_pieces(std::span<const Array> subdomains, std::byte* workspace,
                  const std::function<void(std::size_t, std::span<const Array>)>& work) const;
  Box3 needed(const Box3& out, const HaloInput& input) const;
  std::vector<Piece> pieces_of(const Box3& out, const Box3& held) const;

  Split split_;
  std::vector<HaloInput> inputs_;
  HaloInput widest_{};
  bool wraps_ = false;
  std::vector<Piece> pieces_;
  std::size_t workspace_bytes_ = 0;
  std::optional<Exchange> exchange_;
  mutable std::vector<Array> own_, gathered_;  ///< of the latest run
};

}  // namespace tessella::detail
