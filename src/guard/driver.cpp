#include "guard/driver.hpp"

#include <future>
#include <memory>
#include <utility>

#include "guard/owned_call.hpp"

namespace sluice::detail {
namespace {

using Need = Admission::Need;

/// An admission that waits for the store, and what must live as long.
struct Waiting {
  Admission admission;
  boost::container::small_vector<std::shared_ptr<const Plan>, 2> plans;
  AdmitCallback done;
};

void settle(Admission& admission, Need need, std::span<const Applied> policies,
            AdmitCallback& done) {
  Store& store = *policies.front().plan->context->store;
  if (need == Need::nothing || store.try_execute(admission.group()))
    return done(admission.permit());

  auto waiting = std::make_shared<Waiting>(std::move(admission));
  for (const Applied& applied : policies)
    waiting->plans.push_back(applied.plan->shared_from_this());
  waiting->done = std::move(done);
  Group& group = waiting->admission.group();
  store.submit(group,
               [waiting = std::move(waiting)] { waiting->done(waiting->admission.permit()); });
}

void resume_with_user(const OwnedCall& owned, LookupAnswer answer, AdmitCallback& done) {
  if (answer.rejection) return done(Permit(std::move(*answer.rejection)));
  KeyReader reader(owned.policies().front().plan->context->keys, owned.call());
  reader.set_user(std::move(answer.user));
  Admission admission;
  settle(admission, admission.read(owned.policies(), reader), owned.policies(), done);
}

}  // namespace

std::optional<Rejection> look_up_user(const Context& context, KeyReader& reader) {
  const auto promise = std::make_shared<std::promise<LookupAnswer>>();
  std::future<LookupAnswer> future = promise->get_future();
  context.keys.lookup()->ask(
      reader.session(), [promise](LookupAnswer answer) { promise->set_value(std::move(answer)); });
  LookupAnswer answer = future.get();
  if (!answer.rejection) reader.set_user(std::move(answer.user));
  return answer.rejection;
}

Permit admit_blocking(std::span<const Applied> policies, const Call& call) {
  const Context& context = *policies.front().plan->context;
  KeyReader reader(context.keys, call);
  Admission admission;
  Need need = admission.read(policies, reader);
  if (need == Need::lookup) {
    if (auto rejection = look_up_user(context, reader)) return Permit(std::move(*rejection));
    need = admission.read(policies, reader);
  }
  if (need == Need::store && !context.store->try_execute(admission.group())) {
    context.store->execute(admission.group());
  }
  return admission.permit();
}

void admit_with_callback(std::span<const Applied> policies, const Call& call, AdmitCallback done) {
  const Context& context = *policies.front().plan->context;
  KeyReader reader(context.keys, call);
  Admission admission;
  const Need need = admission.read(policies, reader);
  if (need != Need::lookup) return settle(admission, need, policies, done);

  context.keys.lookup()->ask(
      reader.session(),
      [owned = std::make_shared<OwnedCall>(policies, call), done = std::move(done)](
          LookupAnswer answer) mutable { resume_with_user(*owned, std::move(answer), done); });
}

}  // namespace sluice::detail
