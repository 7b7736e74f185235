#include "progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "commands.hpp"

namespace tessella::app {
namespace {

using Seconds = std::chrono::duration<double>;

Seconds interval(bool on_terminal) {
  const char* given = std::getenv("TESSELLA_PROGRESS_SECONDS");
  char* end = nullptr;
  const double seconds = std::strtod(given != nullptr ? given : "", &end);
  return Seconds(*end == '\0' && seconds > 0 && seconds < 1e6 ? seconds : (on_terminal ? 0.5 : 30));
}

std::string clock_text(double seconds) {
  const auto whole = static_cast<Index>(std::min(seconds, 1e12));
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressDisplay::ProgressDisplay() : on_terminal_(isatty(STDERR_FILENO) != 0) {
  thread_ = std::thread([this, pause = interval(on_terminal_)] {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, pause, [this] { return ended_; })) show();
    erase();
  });
}

ProgressDisplay::~ProgressDisplay() {
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void ProgressDisplay::note(const Progress& progress) {
  const std::lock_guard lock(mutex_);
  if (progress.step != latest_.step || latest_.done < 0) {
    first_ = progress;
    step_began_ = Clock::now();
  }
  latest_ = progress;
}

void ProgressDisplay::tell(const std::string& line) {
  const std::lock_guard lock(mutex_);
  erase();
  warn(line);
}

void ProgressDisplay::erase() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

void ProgressDisplay::show() {
  constexpr int bar_length = 16;
  const double spent = Seconds(Clock::now() - step_began_).count();
  std::string line = latest_.step == 0 ? "loading the fields"
                                       : fmt::format("step {} of {}, {} on line {}", latest_.step, latest_.steps,
                                                     latest_.kind, latest_.line);
  if (latest_.files > 0) line += fmt::format(", file {} of {}", latest_.file, latest_.files);
  if (latest_.done > first_.done) {
    line += fmt::format(": {:.0f}%, {} left", std::floor(100 * latest_.done),
                        clock_text(spent * (1 - latest_.done) / (latest_.done - first_.done)));
  } else {
    line += fmt::format(": {} so far", clock_text(spent));
  }
  if (latest_.files > 0) line += ": " + latest_.file_name;
  std::replace_if(
      line.begin(), line.end(), [](unsigned char letter) { return letter < ' '; }, '?');
  if (on_terminal_) {
    const double done = latest_.done >= 0 ? latest_.done : (latest_.step - 1.0) / std::max(latest_.steps, 1);
    line = fmt::format("[{:<{}}] {}", std::string(static_cast<std::size_t>(std::max(done, 0.0) * bar_length), '#'),
                       bar_length, line);
    line = "\r" + line.substr(0, terminal_width() - 1) + "\x1b[K";
    drawn_ = true;
  }
  std::fputs((on_terminal_ ? line : line + "\n").c_str(), stderr);
}

}  // namespace tessella::app
