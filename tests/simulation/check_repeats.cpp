#include <algorithm>

#include <fmt/format.h>

#include "simulation/checks.hpp"

namespace sluice::simulation {

/// Renewals, releases and outcomes name their owner, and may be sent again.
Verdict check_repeats(const History& history) {
  Verdict verdict;
  for (const Request& request : history.requests) {
    if (request.answers <= 1) continue;
    verdict.blame(fmt::format("r{} was decided {} times", &request - history.requests.data(),
                              request.answers),
                  request.asked.real, request.answered.real);
  }
  constexpr int longest_chain = 16;
  for (const Message& message : history.messages) {
    if (message.writes.empty()) continue;
    verdict.cases += message.is_in_doubt;
    int cause = message.cause;
    for (int step = 0; cause != none && step < longest_chain; ++step) {
      const Message& earlier = history.messages[cause];
      // A call that leaves the line for a lock wakes the next, whose strike looks the same.
      const bool is_another_call = earlier.ends_a_call && message.ends_a_call;
      if (earlier.is_in_doubt && !is_another_call &&
          std::ranges::find_first_of(message.writes, earlier.writes) != message.writes.end()) {
        verdict.blame(fmt::format("m{} repeats a write of m{}, whose outcome was unknown",
                                  &message - history.messages.data(), cause),
                      earlier.sent, message.sent);
      }
      cause = earlier.cause;
    }
  }
  return verdict;
}

}  // namespace sluice::simulation
