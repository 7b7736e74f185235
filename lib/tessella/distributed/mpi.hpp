#pragma once

#include <mpi.h>

#include "tessella/distributed/ranks.hpp"

namespace tessella {

/// The processes of a communicator, each of which calls this. tessella talks on a duplicate, and only from the thread
/// that runs the problem. The host program initialises and finalises MPI. Throws Error if MPI is not initialised, or
/// if the communicator is MPI_COMM_NULL.
Ranks ranks_of(MPI_Comm communicator);

}  // namespace tessella
