#include "tessella/distributed/ranks.hpp"

#include "tessella/distributed/detail/messages/communicator.hpp"

namespace tessella {

using detail::Communicator;

int Ranks::rank() const { return Communicator(*this).rank(); }

int Ranks::size() const { return Communicator(*this).size(); }

int Ranks::node() const { return Communicator(*this).node(); }

int Ranks::node_rank() const { return Communicator(*this).node_rank(); }

int Ranks::node_size() const { return Communicator(*this).node_size(); }

void Ranks::barrier() const { Communicator(*this).barrier(); }

std::string Ranks::all_gather(const std::string& bytes) const { return Communicator(*this).all_gather(bytes); }

std::string Ranks::first_text(const std::string& own) const { return Communicator(*this).first(own); }

}  // namespace tessella
