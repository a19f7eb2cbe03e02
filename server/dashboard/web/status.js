// The latest status, which every page shows something of.

import { api } from "./api.js";
import { Remote } from "./remote.js";
import { meanOf, Traffic } from "./traffic.js";

/** @type {Remote<Status>} */
export const status = new Remote();
export const traffic = new Traffic();

export function refreshStatus() {
  return status.load(
    api.status().then((latest) => {
      traffic.record(latest);
      return latest;
    }),
  );
}

/**
 * On Redis, a roll-back to the file's version leaves nothing that overrides the file.
 * @param {Status["rules"]} rules
 */
export const sourceOf = ({ shared, source, version, file_version }) =>
  shared && version === file_version ? "file" : source;

/**
 * The nodes whose rules are not this node's.
 * @param {Status} status
 */
export const nodesOutOfStep = ({ nodes, rules }) =>
  nodes.filter((node) => node.rules_version !== rules.version);

/**
 * Those that refused most in the last minutes, then the busiest then, and then since the start.
 * @param {PolicyFigures[]} policies
 */
export function byActivity(policies) {
  return policies
    .map((policy) => ({ policy, ...meanOf(traffic.of(policy.name)) }))
    .sort(
      (a, b) =>
        b.refused + b.would_refuse - a.refused - a.would_refuse ||
        b.admitted - a.admitted ||
        b.policy.matched - a.policy.matched,
    )
    .map(({ policy }) => policy);
}
