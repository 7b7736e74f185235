#include "signals.hpp"

#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <ctime>

#include "tessella/io/process.hpp"
#include "tessella/problem/error.hpp"

namespace tessella::app {
namespace {

std::atomic<bool> asked_to_stop = false;
pthread_t main_thread;

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

/// Only the main thread makes files, so it must be the one that stops.
void clean_up_and_end(int signal) {
  if (pthread_equal(pthread_self(), main_thread) == 0) return void(pthread_kill(main_thread, signal));
  remove_unfinished_files();
  handle(signal, SIG_DFL);
  std::raise(signal);
}

/// Negative unless the text is a time.
double seconds_in(std::string_view time) {
  constexpr std::string_view units = "dhms";
  constexpr double seconds_each[] = {86400, 3600, 60, 1};
  double seconds = time.empty() ? -1 : 0;
  for (const char* at = time.begin(); at != time.end();) {
    double count = 0;
    const auto [end, error] = std::from_chars(at, time.end(), count, std::chars_format::fixed);
    const std::size_t unit = end != time.end() ? units.find(*end) : (at == time.begin() ? 3 : std::string_view::npos);
    if (error != std::errc() || unit == std::string_view::npos || !(count >= 0 && count < 1e9)) return -1;
    seconds += count * seconds_each[unit];
    at = end == time.end() ? end : end + 1;
  }
  return seconds;
}

}  // namespace

void take_over_signals() {
  main_thread = pthread_self();
  for (const int signal : {SIGXFSZ, SIGPIPE}) handle(signal, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) handle(signal, clean_up_and_end);
  }
}

const std::atomic<bool>& stop_on_signals() {
  for (const int signal : {SIGTERM, SIGUSR1}) handle(signal, [](int) { asked_to_stop = true; });
  return asked_to_stop;
}

void stop_after(const std::string& time) {
  const double seconds = seconds_in(time);
  if (seconds < 0) throw InputError("--stop-after " + time + ": expected seconds, or a time such as 11h30m");
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGUSR1;
  itimerspec when{};
  when.it_value.tv_sec = static_cast<time_t>(seconds);
  when.it_value.tv_nsec = std::max(1L, static_cast<long>((seconds - static_cast<double>(when.it_value.tv_sec)) * 1e9));
  if (timer_t timer{};
      timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &when, nullptr) != 0)
    throw Error("--stop-after: the system gives no timer");
}

}  // namespace tessella::app
