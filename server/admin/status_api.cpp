#include "admin/api.hpp"
#include "admin/figures.hpp"

namespace sluice::server::admin {
namespace {

Json node_json(const Node& node, const std::optional<NodeReport>& report) {
  return {{"id", node.id},
          {"host", node.host},
          {"pid", report ? Json(report->pid) : Json()},
          {"this_node", node.is_this_node},
          {"started", in_ms(node.started)},
          {"seen", in_ms(node.seen)},
          {"sluice_version", node.sluice_version},
          {"rules_version", node.rules_version},
          {"error", null_if_empty(node.error)}};
}

}  // namespace

HttpReply get_nodes(const Api& api, Request& /*request*/) {
  Json nodes = Json::array();
  for (const Node& node : api.live.nodes())
    nodes.push_back(node_json(node, read_report(node.report)));
  return json_reply({{"nodes", std::move(nodes)}});
}

HttpReply get_status(const Api& api, Request& /*request*/) {
  Json nodes = Json::array();
  std::vector<Figures> figures;
  for (const Node& node : api.live.nodes()) {
    const std::optional<NodeReport> report = read_report(node.report);
    nodes.emplace_back(node_json(node, report))["figures"] =
        report ? Json(report->figures) : Json();
    if (report) figures.push_back(report->figures);
  }
  return json_reply({{"time", in_ms(std::chrono::system_clock::now())},
                     {"draining", api.draining.load()},
                     {"rules", summary_of(api.live.in_force())},
                     {"nodes", std::move(nodes)},
                     {"fleet", sum_of(figures)}});
}

}  // namespace sluice::server::admin
