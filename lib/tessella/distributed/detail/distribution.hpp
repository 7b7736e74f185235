#pragma once

#include "tessella/arrays/detail/reduce/statistics.hpp"
#include "tessella/distributed/detail/decomposition.hpp"
#include "tessella/distributed/detail/exchange.hpp"

namespace tessella::detail {

/// One grid on the ranks of a run. `cells` is always this rank's block of a field on it.
class Distribution : public Decomposition {
 public:
  Distribution(Channel channel, Decomposition blocks)
      : Decomposition(std::move(blocks)), channel_(std::move(channel)) {}

  const Channel& channel() const { return channel_; }
  const Communicator& comm() const { return channel_.comm; }
  const Space& space() const { return channel_.space; }
  Box3 own() const { return block(comm().rank()); }
  /// How this rank's block of a field lies in memory.
  Array geometry(Type type, int rank) const { return packed_array(nullptr, type, rank, own(), order()); }
  BoxOfRank blocks() const { return std::bind_front(&Decomposition::block, Decomposition(*this)); }

  /// From the blocks to the box that each rank wants.
  Exchange to_boxes(Type type, const BoxOfRank& wanted) const { return {channel_, order(), type, blocks(), wanted}; }
  /// To the blocks from the box that each rank holds.
  Exchange from_boxes(Type type, const BoxOfRank& held) const { return {channel_, order(), type, held, blocks()}; }

  // These are collective, and give every rank the same answer.

  /// Takes `statistics_workspace` bytes.
  Statistics statistics(const Array& cells, const bool* mask, std::byte* workspace) const;
  /// The statistics of all blocks, from that of this one.
  Statistics merged(const Statistics& own) const;
  double sum(double own) const { return comm().sum(own); }
  /// Replaces each count by its sum over the blocks.
  void add_up(std::vector<Index>& counts) const;
  /// The bytes of one cell of the field.
  std::string cell(const Array& cells, const Index3& index) const;

 private:
  Channel channel_;
};

using DistributionPtr = std::shared_ptr<const Distribution>;

/// Whether other ranks have a part of the job.
inline bool is_on_blocks(const Job& job) { return job.distribution && !job.distribution->comm().alone(); }

}  // namespace tessella::detail
