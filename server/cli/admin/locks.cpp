#include "cli/admin/wording.hpp"
#include "cli/output.hpp"

namespace sluice::cli {
namespace {

void print_locks(const Json& held) {
  std::vector<Row> rows;
  for (const Json& lock : held.at("locks")) {
    rows.push_back({lock.at("key"), lock.at("holder"), span_text(lock.at("age_ms")),
                    span_text(lock.at("expires_in_ms"))});
  }
  if (!rows.empty()) print_table({"KEY", "HOLDER", "AGE", "LEASE LEFT"}, rows);
  if (!held.at("complete")) {
    print_line("There may be more: the list stops at 1,000 locks, or after 5s of searching Redis.");
  } else if (rows.empty()) {
    print_line("No lock is held.");
  }
}

void print_forced(const Json& lock) {
  print_line("Took {} from {}, whose work may still be going on.", plain_text(lock.at("key")),
             plain_text(lock.at("holder")));
}

}  // namespace

int run(const LocksArguments& arguments) {
  const AdminTarget target = find_admin(arguments);
  const Json answer = arguments.force
                          ? call_admin(target, "POST", "/api/locks/release",
                                       {{"key", *arguments.force}, {"holding", arguments.holding}})
                          : call_admin(target, "GET", "/api/locks");
  (arguments.json ? print_json : arguments.force ? print_forced : print_locks)(answer);
  return 0;
}

}  // namespace sluice::cli
