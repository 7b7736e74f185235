#pragma once

#include <vector>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/distributed/detail/messages/channel.hpp"

// The solver keeps a number for each node, and has no node for a cell that does not conduct. So its memory follows the
// data, and is taken as it is needed.
namespace tessella::detail::solver {

using Node = std::int32_t;

/// In a space's memory. Copies share their items.
template <class T>
struct List {
  Buffer memory{};
  Index size = 0;

  T* data() const { return reinterpret_cast<T*>(memory.get()); }
  Array array() const { return packed_array(data(), type_of<T>(), 1, {{}, {1, 1, size}}); }
};
using Vector = List<double>;

/// The space and the ranks of a solve, and an account of the lists that it holds.
class Resources {
 public:
  Resources() = default;
  explicit Resources(Channel channel) : channel_(std::move(channel)) {}

  const Channel& channel() const { return channel_; }
  const Space& space() const { return channel_.space; }
  const Communicator& comm() const { return channel_.comm; }
  /// For work that this rank does by itself.
  Resources alone_on(const Space& other) const {
    Resources alone = *this;
    alone.channel_ = {{}, other};
    return alone;
  }
  std::size_t peak_bytes() const { return account_->peak; }

  /// Collective. Throws unless so many more bytes are free. `what` needs them.
  void require_room(std::size_t bytes, const std::string& what) const;

  /// Not initialised.
  template <class T>
  List<T> list(Index size) const {
    return {allocate(size * sizeof(T)), size};
  }
  template <class T>
  List<T> filled(Index size, T value) const {
    const List<T> made = list<T>(size);
    fill(made, value);
    return made;
  }
  template <class T>
  void fill(const List<T>& list, T value) const {
    if (list.size > 0) fill_cells(space(), list.array(), value);
  }
  template <class T>
  List<T> uploaded(const std::vector<T>& items) const {
    const List<T> made = list<T>(std::ssize(items));
    space().upload(made.data(), items.data(), items.size() * sizeof(T));
    return made;
  }
  /// The items from `begin` up to `end`.
  template <class T>
  std::vector<T> downloaded(const List<T>& list, Index begin, Index end) const {
    std::vector<T> items(end - begin);
    space().download(items.data(), list.data() + begin, items.size() * sizeof(T));
    return items;
  }
  template <class T>
  std::vector<T> downloaded(const List<T>& list) const {
    return downloaded(list, 0, list.size);
  }

 private:
  struct Account {
    std::size_t held = 0, peak = 0;
  };

  Buffer allocate(std::size_t bytes) const;

  Channel channel_;
  std::shared_ptr<Account> account_ = std::make_shared<Account>();
};

}  // namespace tessella::detail::solver
