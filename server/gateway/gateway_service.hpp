#pragma once

#include <memory>

#include <sluice/engine.hpp>
#include <sluice/rules.hpp>

#include "service/service.hpp"

namespace sluice::server {

/// The decision endpoint, which answers the gateway of `rules` with 200 or with the refusal.
/// `engine` must outlive it.
[[nodiscard]] std::shared_ptr<Service> make_gateway_service(const Engine& engine,
                                                            const Rules& rules, LogSink log);

}  // namespace sluice::server
