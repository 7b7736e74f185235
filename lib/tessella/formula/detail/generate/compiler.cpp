#include "tessella/formula/detail/generate/compiler.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "tessella/core/box.hpp"
#include "tessella/core/detail/exec/cache.hpp"

namespace tessella::detail {
namespace {

/// An image, or why none could be made.
struct Outcome {
  std::string image, failure;
};

/// The latest images that this process has compiled, read or been sent. A compiler that failed is not asked again.
class ImageCache {
 public:
  static ImageCache& instance() {
    static ImageCache cache;
    return cache;
  }

  std::optional<Outcome> find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(images_, key, &Entry::first);
    return found != images_.end() ? std::optional(found->second) : std::nullopt;
  }

  void add(const std::string& key, const Outcome& outcome) {
    constexpr std::size_t most_images = 256;
    const std::lock_guard lock(mutex_);
    if (images_.size() == most_images) images_.pop_back();
    images_.emplace_front(key, outcome);
  }

 private:
  using Entry = std::pair<std::string, Outcome>;
  std::mutex mutex_;
  std::deque<Entry> images_;
};

/// What `work` gives, or nothing if it cannot generate. Each rank then tries by itself, and tells why.
template <class Work>
std::string unless_refused(const Work& work) {
  try {
    return work();
  } catch (const GenerationError&) {
    return {};
  }
}

}  // namespace

std::string KernelCompiler::image(const std::string& source) const {
  const std::string key = target + "\n" + source;
  std::optional<Outcome> outcome = ImageCache::instance().find(key);
  if (!outcome) {
    outcome = {read_cached("kernels", key).value_or(""), ""};
    try {
      if (outcome->image.empty()) write_cached("kernels", key, outcome->image = compile(source));
    } catch (const GenerationError& error) {
      outcome->failure = error.what();
    }
    ImageCache::instance().add(key, *outcome);
  }
  if (outcome->image.empty()) throw GenerationError(outcome->failure);
  return outcome->image;
}

void compile_together(const Communicator& comm, const std::function<KernelCompiler()>& find_compiler,
                      const std::vector<std::string>& sources) {
  struct Wanted {
    std::uint64_t checksum;
    Index rank;
  };
  const std::string prefix = sources.empty() ? "" : unless_refused([&] { return find_compiler().target + "\n"; });
  std::map<std::uint64_t, std::string> own;
  for (const std::string& source : sources) own[checksum(prefix + source)] = source;
  std::vector<Wanted> wanted;
  wanted.reserve(own.size());
  for (const auto& [sum, source] : own) wanted.push_back({sum, comm.rank()});

  // Each goes to the first of the ranks that want it which have the least to compile.
  std::map<std::uint64_t, std::vector<Index>> wanted_by;
  for (const auto& [sum, rank] : comm.all_gather(wanted)) wanted_by[sum].push_back(rank);
  std::erase_if(wanted_by, [](const auto& entry) { return entry.second.size() == 1; });
  std::map<Index, int> loads;
  std::map<std::uint64_t, std::string> images;
  for (const auto& [sum, ranks] : wanted_by) {
    const Index compiler = std::ranges::min(ranks, {}, [&](Index rank) { return loads[rank]; });
    ++loads[compiler];
    if (compiler == comm.rank())
      images[sum] = unless_refused([&, &source = own[sum]] { return find_compiler().image(source); });
  }
  for (const auto& [sum, ranks] : wanted_by) {
    const std::string image = comm.all_gather(images[sum]);
    if (own.contains(sum) && !image.empty()) ImageCache::instance().add(prefix + own[sum], {image, ""});
  }
}

}  // namespace tessella::detail
