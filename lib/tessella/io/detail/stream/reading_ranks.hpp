#pragma once

#include "tessella/distributed/detail/messages/communicator.hpp"
#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

/// The ranks that open inputs: at most TESSELLA_MPI_READERS, evenly spread, and the first among them. Thousands that
/// opened one file would queue at its metadata server.
class ReadingRanks {
 public:
  explicit ReadingRanks(Communicator comm);

  int count() const { return static_cast<int>(ceil_div(comm_.size(), stride_)); }
  /// A rank's number among them, or -1.
  int number_of(int rank) const { return rank % stride_ == 0 ? rank / stride_ : -1; }
  bool has_this_rank() const { return number_of(comm_.rank()) >= 0; }

  /// Collective. What `read` returns on those ranks, which is a vector or a string.
  template <class Read>
  auto shared(const Read& read) const {
    using List = decltype(read());
    if (stride_ == 1) return read();
    return comm_.all_gather(comm_.is_root() ? read() : List());
  }

  /// Collective. They call `open`. The others get a reader that has the file's header, and cannot read; or the
  /// same Error.
  std::shared_ptr<Reader> open(const std::function<std::unique_ptr<Reader>()>& open) const;

 private:
  Communicator comm_;
  int stride_;
};

}  // namespace tessella::detail
