#pragma once

#include <memory>

#include <sluice/engine.hpp>
#include <sluice/log.hpp>
#include <sluice/rules.hpp>

#include "live/live_rules.hpp"
#include "service/service.hpp"

namespace sluice::server {

/// The admin API that admin/openapi.yaml describes, with the dashboard and the metrics.
///
/// `rules` are those loaded in `engine`, and must have `admin`. The engine and `live` must outlive
/// the service, which gives `live` its node's report and takes that back when it is destroyed.
/// `log` gets a line for each change that an operator makes.
[[nodiscard]] std::shared_ptr<Service> make_admin_service(const Engine& engine, const Rules& rules,
                                                          LiveRules& live, LogSink log);

}  // namespace sluice::server
