#pragma once

#include <atomic>
#include <string>

namespace tessella::app {

/// A full disk or a closed pipe becomes an error, and a signal that ends the program removes its hidden files first.
void take_over_signals();

/// From now on SIGTERM and SIGUSR1 only set the flag that is returned.
const std::atomic<bool>& stop_on_signals();
/// Raises SIGUSR1 after that time: seconds, or as 11h30m.
void stop_after(const std::string& time);

}  // namespace tessella::app
