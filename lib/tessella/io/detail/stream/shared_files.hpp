#pragma once

#include "tessella/distributed/detail/distribution.hpp"
#include "tessella/io/detail/plain_cells.hpp"

// Files of fields that are distributed over ranks. All of these are collective.
namespace tessella::detail {

using TransferWork = std::function<void(Transfer&)>;

/// Runs `work` on the first rank, as if the whole field were there. The others serve the pieces that it asks for.
void through_first_rank(const Distribution& grid, const Array& block, const TransferWork& work);
/// The same for several fields.
void through_first_rank(std::span<const Distribution> grids, std::span<const Array> blocks,
                        const std::function<void(std::span<Transfer>)>& work);

/// The `read` of each of the ReadingRanks gets runs of whole planes on `axis`, which together make the field.
void read_in_parts(const Distribution& grid, const Array& block, int axis, const TransferWork& read);
/// Likewise for all ranks, on the first axis that is longer than 1. With `in_turns`, each rank gets one run, after the
/// rank before.
void write_in_parts(const Distribution& grid, const Array& block, const TransferWork& write, bool in_turns = false);
/// Each rank's `write` gets boxes of whole chunks, which together make the field.
void write_in_chunks(const Distribution& grid, const Array& block, const Index3& chunk, const TransferWork& write);

/// A file that appears whole or not at all. The first rank calls `prepare`, which returns where the ranks' parts go;
/// then each rank calls `write` with the draft and those places, and the first calls `commit`.
void write_together(const Communicator& comm, const Path& path,
                    const std::function<std::vector<std::uint64_t>(OutputFile&)>& prepare,
                    const std::function<void(const Path&, const std::vector<std::uint64_t>&)>& write,
                    const std::function<void(OutputFile&)>& commit = &OutputFile::commit);

void read_field(const Distribution& grid, const Array& block, Reader& reader);
/// Into one file. Several need a format that takes "fields".
void write_fields(std::span<const Distribution> grids, std::span<const Array> blocks, const Path& path,
                  const Format& format, std::span<const Written> written);
/// Each plane of a volume as an image of its own.
void write_slices(const Distribution& grid, const Array& block, std::span<const Path> paths, const Format& format,
                  Written written);

}  // namespace tessella::detail
