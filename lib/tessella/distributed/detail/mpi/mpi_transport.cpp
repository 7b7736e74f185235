#include "tessella/distributed/detail/messages/transport.hpp"
#include "tessella/distributed/ranks.hpp"

#ifdef TESSELLA_HAS_MPI
#include <dlfcn.h>

#include <cstdlib>
#include <optional>
#include <utility>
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
    sent_.resize(size);
    received_.resize(size);
    takes_device_memory = mpi_takes_device_memory();
  }
  MpiTransport(const MpiTransport&) = delete;
  ~MpiTransport() override {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended == 0) MPI_Comm_free(&all_);
  }

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows neither MPI_Test nor requests that outlive a call
  void all_reduce(std::span<double> numbers) override {
    ++collective_calls;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_DOUBLE, MPI_SUM, all_, &request);
    while (!are_done({&request, 1})) hears_alarm();
  }

  std::string all_gather(std::string_view bytes) override {
    collective_calls += 2;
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

  void all_to_all(std::span<std::int64_t> numbers) override {
    ++collective_calls;
    const std::vector<std::int64_t> own(numbers.begin(), numbers.end());
    MPI_Alltoall(own.data(), 1, MPI_INT64_T, numbers.data(), 1, MPI_INT64_T, all_);
  }

  void send(int peer, const void* data, std::size_t bytes) override {
    ++sent_[peer];
    MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, peer, cells_tag, all_, &sends_.emplace_back());
  }
  void receive(int peer, void* data, std::size_t bytes) override {
    ++received_[peer];
    senders_.push_back(peer);
    MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, peer, cells_tag, all_, &receives_.emplace_back());
  }
  bool wait() override {
    while (!are_done(receives_) || !are_done(sends_)) {
      if (hears_alarm()) return false;
    }
    forget_requests();
    return true;
  }

  void raise_alarm() override {
    if (!std::exchange(alarmed_, true)) MPI_Isend(nullptr, 0, MPI_BYTE, (rank + 1) % size, alarm_tag, all_, &alarm_);
  }

  void recover() override {
    raise_alarm();
    MPI_Recv(nullptr, 0, MPI_BYTE, previous(), alarm_tag, all_, MPI_STATUS_IGNORE);
    MPI_Wait(&alarm_, MPI_STATUS_IGNORE);
    alarmed_ = false;
    cancel_receives();
    drop_unreceived();
    MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
    forget_requests();
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

 private:
  static constexpr int cells_tag = 0;
  static constexpr int alarm_tag = 1;

  int previous() const { return (rank + size - 1) % size; }

  static bool are_done(std::span<MPI_Request> requests) {
    int done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  }

  bool hears_alarm() {
    int heard = 0;
    MPI_Iprobe(previous(), alarm_tag, all_, &heard, MPI_STATUS_IGNORE);
    if (heard != 0) raise_alarm();
    return alarmed_;
  }

  void forget_requests() {
    sends_.clear();
    receives_.clear();
    senders_.clear();
  }

  /// The last first, or a message could meet the receive that was meant for the next.
  void cancel_receives() {
    for (std::size_t i = receives_.size(); i-- > 0;) {
      if (receives_[i] == MPI_REQUEST_NULL) continue;
      MPI_Status status;
      int cancelled = 0;
      MPI_Cancel(&receives_[i]);
      MPI_Wait(&receives_[i], &status);
      MPI_Test_cancelled(&status, &cancelled);
      received_[senders_[i]] -= cancelled != 0 ? 1 : 0;
    }
  }

  /// A send cannot be cancelled, so each is received.
  void drop_unreceived() {
    std::vector<std::int64_t> due(size);
    MPI_Alltoall(sent_.data(), 1, MPI_INT64_T, due.data(), 1, MPI_INT64_T, all_);
    for (int peer = 0; peer < size; ++peer) {
      for (; received_[peer] < due[peer]; ++received_[peer]) {
        MPI_Status status;
        int bytes = 0;
        MPI_Probe(peer, cells_tag, all_, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        MPI_Recv(std::vector<char>(bytes).data(), bytes, MPI_BYTE, peer, cells_tag, all_, MPI_STATUS_IGNORE);
      }
    }
  }

  MPI_Comm all_ = MPI_COMM_NULL;
  std::vector<MPI_Request> sends_, receives_;
  std::vector<int> senders_;                   ///< of the receives
  std::vector<std::int64_t> sent_, received_;  ///< the messages that have been posted, by peer
  MPI_Request alarm_ = MPI_REQUEST_NULL;
  bool alarmed_ = false;
};

}  // namespace
}  // namespace detail

std::string Ranks::mpi_library() {
  std::string name(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(name.data(), &length);
  return name.substr(0, name.find_first_of(std::string_view(",\n\0", 3)));
}

Ranks ranks_of(MPI_Comm communicator) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) detail::fail("MPI is not initialised");
  if (communicator == MPI_COMM_NULL) detail::fail("the communicator is MPI_COMM_NULL");
  return Ranks(std::make_shared<detail::MpiTransport>(communicator));
}

}  // namespace tessella
#else
std::string tessella::Ranks::mpi_library() { return {}; }
#endif
