// Which lines an edit removes and adds, by Myers' algorithm.

/** @typedef {{ kind: "same" | "removed" | "added", text: string }} DiffLine */

/** Past this many changed lines, the whole text counts as replaced. */
const maxDistance = 2000;

/** @param {DiffLine["kind"]} kind @param {string[]} texts @returns {DiffLine[]} */
const marked = (kind, texts) => texts.map((text) => ({ kind, text }));

/**
 * Whether diagonal `k` is best reached by adding a line.
 * @param {Int32Array} reach
 * @param {number} k
 */
const adds = (reach, k) => k === 0 || (k < reach.length && reach[k - 1] < reach[k]);

/**
 * For each number of changes, how far into `before` each diagonal gets. Nothing past the bound.
 * @param {string[]} before @param {string[]} after
 */
function search(before, after) {
  /** @type {Int32Array[]} */
  const rounds = [];
  for (let distance = 0; distance <= maxDistance; ++distance) {
    const last = distance ? rounds[distance - 1] : Int32Array.of(0);
    const reach = (rounds[distance] = new Int32Array(distance + 1));
    for (let k = 0; k <= distance; ++k) {
      let x = adds(last, k) ? last[k] : last[k - 1] + 1;
      let y = x - 2 * k + distance;
      while (x < before.length && before[x] === after[y]) (++x, ++y);
      reach[k] = x;
      if (x === before.length && y === after.length) return { rounds, k };
    }
  }
  return null;
}

/** @param {string[]} before @param {string[]} after @returns {DiffLine[]} */
export function diffLines(before, after) {
  const found = search(before, after);
  if (!found) return [...marked("removed", before), ...marked("added", after)];
  const parts = [];
  let { k } = found;
  for (let distance = found.rounds.length - 1; distance > 0; --distance) {
    const last = found.rounds[distance - 1];
    const end = found.rounds[distance][k];
    if (adds(last, k)) {
      parts.push(marked("same", before.slice(last[k], end)));
      parts.push(marked("added", [after[last[k] - 2 * k + distance - 1]]));
    } else {
      parts.push(marked("same", before.slice(last[--k] + 1, end)));
      parts.push(marked("removed", [before[last[k]]]));
    }
  }
  parts.push(marked("same", before.slice(0, found.rounds[0][0])));
  return parts.reverse().flat();
}
