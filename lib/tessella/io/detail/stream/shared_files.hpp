#pragma once

#include "tessella/distributed/detail/distribution.hpp"
#include "tessella/io/detail/format.hpp"

// Files of fields that are distributed over ranks. All of these are collective.
namespace tessella::detail {

using TransferWork = std::function<void(Transfer&)>;

/// Runs `work` on the first rank, as if the whole field were there. The others serve the pieces that it asks for.
void through_first_rank(const Distribution& grid, const Array& block, const TransferWork& work);

/// The `read` of each of the ReadingRanks gets runs of whole planes on `axis`, which together make the field.
void read_in_parts(const Distribution& grid, const Array& block, int axis, const TransferWork& read);
/// Likewise for all ranks, on the first axis that is longer than 1. With `in_turns`, each rank gets one run, after the
/// rank before.
void write_in_parts(const Distribution& grid, const Array& block, const TransferWork& write, bool in_turns = false);

/// A file that appears whole or not at all. The first rank calls `prepare`, which returns where the ranks' parts go;
/// then each rank calls `write` with the draft and those places, and the first calls `commit`.
void write_together(const Communicator& comm, const Path& path,
                    const std::function<std::vector<std::uint64_t>(OutputFile&)>& prepare,
                    const std::function<void(const Path&, const std::vector<std::uint64_t>&)>& write,
                    const std::function<void(OutputFile&)>& commit = &OutputFile::commit);

void read_field(const Distribution& grid, const Array& block, Reader& reader);
void write_field(const Distribution& grid, const Array& block, const Path& path, const Format& format,
                 const Written& written);

}  // namespace tessella::detail
