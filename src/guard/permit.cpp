#include <sluice/permit.hpp>

namespace sluice {

void Permit::Abandon::operator()(detail::Holding* /*holding*/) const {}

}  // namespace sluice
