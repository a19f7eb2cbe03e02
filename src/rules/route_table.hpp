#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include <boost/container/small_vector.hpp>
#include <sluice/http.hpp>
#include <sluice/permit.hpp>

#include "key/reader.hpp"

namespace sluice::detail {

struct RouteMatch {
  /// As given to `RouteTable::add`.
  std::size_t policy = 0;
  /// The pattern in one standard spelling; it lives as long as the table.
  std::string_view pattern{};
  boost::container::small_vector<PathValue, 2> values{};
  /// Whether it matches only in case a body that cannot be read overrides the method. Its
  /// protections apply, but it should not choose the upstream.
  bool presumed = false;
};

struct RouteMatches {
  /// One for each policy that matches, by its most specific pattern; the most specific first.
  /// With room for more, a route would be too large for the allocator's per-thread cache.
  boost::container::small_vector<RouteMatch, 3> matches{};
  /// Whether a method override in the body could add matches, so that the request must be matched
  /// again with its body.
  bool depends_on_body = false;
  /// Whether this is a CORS preflight, which has matches but spends nothing.
  bool preflight = false;
  /// Set if the path cannot be read one way only.
  std::optional<Rejection> rejection{};
};

/// Whether a request's body can still be given, or has turned out too large to read.
enum class BodyState { readable, too_large };

/// Finds the policies for a request, in time that does not grow with their number. `match` is
/// thread-safe.
class RouteTable {
 public:
  /// A form over `max_body` bytes is not searched for `_method`, and is presumed to name any.
  explicit RouteTable(std::size_t max_body);
  RouteTable();
  RouteTable(RouteTable&&) noexcept;
  RouteTable& operator=(RouteTable&&) noexcept;
  ~RouteTable();

  /// Throws `ConfigError` with an empty `where`.
  void add(std::size_t policy, std::string_view pattern);
  [[nodiscard]] RouteMatches match(const HttpRequest& request,
                                   BodyState body = BodyState::readable) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice::detail
