// The modules that need no page, run in the browser as the binary serves them.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import { inTab } from "./browser.mjs";
import { startService, startSluice } from "./servers.mjs";

function longestCommon(before, after) {
  let row = Array(after.length + 1).fill(0);
  for (const line of before) {
    const next = [0];
    after.forEach((other, j) =>
      next.push(line === other ? row[j] + 1 : Math.max(row[j + 1], next[j])),
    );
    row = next;
  }
  return row.at(-1);
}

export const modules = () =>
  describe("modules", () => {
    let node;
    before(async () => {
      node = await startSluice({
        service: await startService(),
        policies: "all: { match: /**, limits: [{ count: 1 }] }",
      });
    });
    after(() => node.stop());

    async function evaluate(action, argument) {
      let result;
      await inTab(
        node,
        { fragment: "" },
        async (page) => (result = await page.evaluate(action, argument)),
      );
      return result;
    }

    it("both languages have every phrase, with the same values in it", async () => {
      const [en, zh] = await evaluate(async () => [
        (await import("./i18n/en.js")).en,
        (await import("./i18n/zh.js")).zh,
      ]);
      const shape = (phrases) =>
        Object.entries(phrases).map(([name, text]) => [name, text.match(/{\w+}/g)?.sort()]);
      assert.deepEqual(shape(zh), shape(en));
      assert.deepEqual(
        Object.keys(zh).filter((name) => !/\p{Script=Han}/u.test(zh[name])),
        ["otherLanguage", "redis"],
      );
    });

    it("a diff holds both texts, and is the shortest up to its bound", async () => {
      let seed = 1;
      const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
      const text = () => Array.from({ length: random(12) }, () => "abc"[random(3)]);
      const unlike = (name) => Array.from({ length: 1001 }, (_, i) => name + i);
      const pairs = [
        [unlike("a"), unlike("b")],
        ...Array.from({ length: 300 }, () => [text(), text()]),
      ];
      const diffs = await evaluate(async (texts) => {
        const { diffLines } = await import("./ui/diff.js");
        return JSON.stringify(JSON.parse(texts).map((pair) => diffLines(...pair)));
      }, JSON.stringify(pairs));
      JSON.parse(diffs).forEach((lines, i) => {
        const without = (left) =>
          lines.filter(({ kind }) => kind !== left).map((line) => line.text);
        assert.deepEqual([without("added"), without("removed")], pairs[i]);
        assert.equal(
          lines.filter(({ kind }) => kind === "same").length,
          longestCommon(...pairs[i]),
        );
      });
    });

    it("rates make no spike as nodes come and go, and are kept for five minutes", async () => {
      const status = (seconds, counts) => {
        const figures = (admitted) => ({
          admitted,
          refused: 0,
          policies: [{ name: "p", admitted, refused: 0, would_refuse: 0 }],
        });
        const nodes = Object.entries(counts).map(([id, count]) => ({
          id,
          seen: seconds * 1000,
          figures: figures(count),
        }));
        return { time: seconds * 1000, nodes, fleet: figures(0) };
      };
      const statuses = [
        status(0, { a: 1000 }),
        status(2, { a: 1020 }),
        status(4, { a: 1040, b: 5000 }),
        status(6, { a: 1060, b: 5010 }),
        status(8, { b: 5020 }),
        status(306, { b: 5318 }),
      ];
      const rates = await evaluate(async (all) => {
        const traffic = new (await import("./traffic.js")).Traffic();
        return all.map(
          (one) => (traffic.record(one), traffic.of("p").map(({ admitted }) => admitted)),
        );
      }, statuses);
      assert.deepEqual(rates.slice(-2), [
        [10, 10, 15, 5],
        [15, 5, 1],
      ]);
    });
  });
