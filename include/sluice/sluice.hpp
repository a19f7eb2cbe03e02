#pragma once

#include <sluice/call.hpp>
#include <sluice/clock.hpp>
#include <sluice/engine.hpp>
#include <sluice/error.hpp>
#include <sluice/guard.hpp>
#include <sluice/http.hpp>
#include <sluice/limit.hpp>
#include <sluice/limiter.hpp>
#include <sluice/log.hpp>
#include <sluice/permit.hpp>
#include <sluice/policy.hpp>
#include <sluice/route.hpp>
#include <sluice/rules.hpp>
#include <sluice/store.hpp>
#include <sluice/user.hpp>
#include <sluice/version.hpp>
