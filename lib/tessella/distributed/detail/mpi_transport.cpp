#include "tessella/distributed/detail/transport.hpp"

#ifdef TESSELLA_HAS_MPI
#include <dlfcn.h>

#include <cstdlib>
#include <optional>
#include <vector>

#include "tessella/core/box.hpp"
#include "tessella/core/detail/array/type.hpp"
#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/distributed/mpi.hpp"

namespace tessella {
namespace detail {
namespace {

std::optional<bool> switch_named(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional(*value != '0') : std::nullopt;
}

/// A wrong yes crashes, and a wrong no only costs a copy.
bool mpi_takes_device_memory() {
  if (const auto told = switch_named("TESSELLA_MPI_DEVICE_BUFFERS")) return *told;
  if (!device_memory_suits_mpi()) return false;
  if (const auto cray = switch_named("MPICH_GPU_SUPPORT_ENABLED")) return *cray;
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
  return false;  // it answers for its build, even where the support is switched off
#else
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() == 1;
#endif
}

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm given) {
    MPI_Comm_dup(given, &all_);
    // Once a message is lost, the ranks can no longer agree on an error.
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(all_, &rank);
    MPI_Comm_size(all_, &size);
    MPI_Comm near = MPI_COMM_NULL;
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &near);
    MPI_Comm_rank(near, &node_rank);
    MPI_Comm_size(near, &node_size);
    MPI_Allreduce(&rank, &node, 1, MPI_INT, MPI_MIN, near);
    MPI_Comm_free(&near);
    takes_device_memory = mpi_takes_device_memory();
  }
  MpiTransport(const MpiTransport&) = delete;
  ~MpiTransport() override {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended == 0) MPI_Comm_free(&all_);
  }

  void all_reduce(std::span<double> numbers) override {
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_DOUBLE, MPI_SUM, all_);
  }

  std::string all_gather(std::string_view bytes) override {
    const auto own = static_cast<int>(std::min<std::size_t>(bytes.size(), highest<int>));
    std::vector<int> counts(size);
    std::vector<int> starts(size);
    MPI_Allgather(&own, 1, MPI_INT, counts.data(), 1, MPI_INT, all_);
    Index total = 0;
    for (int peer = 0; peer < size; total += counts[peer++]) starts[peer] = static_cast<int>(total);
    if (total >= highest<int>) fail("the ranks have over 2 GiB to tell each other, which MPI cannot gather");
    std::string all(total, '\0');
    MPI_Allgatherv(bytes.data(), own, MPI_BYTE, all.data(), counts.data(), starts.data(), MPI_BYTE, all_);
    return all;
  }

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): `wait` ends the requests
  void send(int peer, const void* data, int bytes) override {
    MPI_Isend(data, bytes, MPI_BYTE, peer, 0, all_, &requests_.emplace_back());
  }
  void receive(int peer, void* data, int bytes) override {
    MPI_Irecv(data, bytes, MPI_BYTE, peer, 0, all_, &requests_.emplace_back());
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
  void wait() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

 private:
  MPI_Comm all_ = MPI_COMM_NULL;
  std::vector<MPI_Request> requests_;
};

}  // namespace

std::string mpi_library() {
  std::string name(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(name.data(), &length);
  return name.substr(0, name.find_first_of(std::string_view(",\n\0", 3)));
}

}  // namespace detail

Ranks ranks_of(MPI_Comm communicator) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) detail::fail("MPI is not initialised");
  if (communicator == MPI_COMM_NULL) detail::fail("the communicator is MPI_COMM_NULL");
  return Ranks(std::make_shared<detail::MpiTransport>(communicator));
}

}  // namespace tessella
#else
std::string tessella::detail::mpi_library() { return {}; }
#endif
