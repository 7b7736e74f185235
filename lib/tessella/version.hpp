#pragma once

namespace tessella {

inline constexpr const char* version = "0.1.0";

}  // namespace tessella
