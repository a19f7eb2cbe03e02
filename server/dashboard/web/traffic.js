// The last minutes of each policy's rates, from the counts in successive statuses.

/** @typedef {Counts & { time: number }} Sample Requests a second, until `time`. */

export const outcomes = /** @type {const} */ (["admitted", "refused", "would_refuse"]);
/** Stands for a policy's name, to give the rates of requests whatever their policies. */
export const allPolicies = "";
const keptMs = 5 * 60_000;

/** @returns {Counts} */
const zeros = () => ({ admitted: 0, refused: 0, would_refuse: 0 });

/** @param {Counts[]} samples */
export function meanOf(samples) {
  const mean = zeros();
  for (const sample of samples) {
    for (const outcome of outcomes) mean[outcome] += sample[outcome] / samples.length;
  }
  return mean;
}

/** @param {Figures | null} figures @returns {Map<string, Counts>} */
function countsIn(figures) {
  if (!figures) return new Map();
  /** @type {Map<string, Counts>} */
  const counts = new Map(figures.policies.map((policy) => [policy.name, policy]));
  return counts.set(allPolicies, {
    ...zeros(),
    admitted: figures.admitted,
    refused: figures.refused,
  });
}

/** @typedef {{ seen: number, counts: Map<string, Counts>, rates: Map<string, Counts> }} Reading */

/** @param {SluiceNode} node @param {Reading | undefined} last @returns {Reading} */
function read(node, last) {
  // Without a new heartbeat, what it has counted since shows in a later sample.
  if (last?.seen === node.seen) return { ...last, rates: new Map() };
  const counts = countsIn(node.figures);
  const rates = new Map();
  for (const [name, now] of counts) {
    const before = last?.counts.get(name);
    if (!last || !before) continue;
    const rate = zeros();
    for (const outcome of outcomes) {
      rate[outcome] = Math.max(
        0,
        ((now[outcome] - before[outcome]) * 1000) / (node.seen - last.seen),
      );
    }
    rates.set(name, rate);
  }
  return { seen: node.seen, counts, rates };
}

/** Rates are taken node by node, so one that starts or stops makes no spike. */
export class Traffic {
  /** @type {Map<string, Reading>} */
  #nodes = new Map();
  /** @type {Map<string, Sample[]>} */
  #samples = new Map();

  /** @param {Status} status */
  record({ time, nodes, fleet }) {
    const isFirst = this.#nodes.size === 0;
    this.#nodes = new Map(nodes.map((node) => [node.id, read(node, this.#nodes.get(node.id))]));
    if (isFirst) return;
    this.#samples = new Map(
      [...countsIn(fleet).keys()].map((name) => {
        const kept = this.of(name).filter(
          (sample) => time - keptMs <= sample.time && sample.time < time,
        );
        return [name, [...kept, { time, ...this.#rateOf(name) }]];
      }),
    );
  }

  /**
   * Oldest first.
   * @param {string} policy
   */
  of(policy) {
    return this.#samples.get(policy) ?? [];
  }

  /** @param {string} policy */
  #rateOf(policy) {
    const sum = zeros();
    for (const { rates } of this.#nodes.values()) {
      for (const outcome of outcomes) sum[outcome] += rates.get(policy)?.[outcome] ?? 0;
    }
    return sum;
  }
}
