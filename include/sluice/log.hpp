#pragma once

#include <functional>
#include <string_view>

namespace sluice {

enum class LogLevel { info, warning };

/// Receives one line about the engine's health. Called from any thread.
using LogSink = std::function<void(LogLevel, std::string_view)>;

}  // namespace sluice
