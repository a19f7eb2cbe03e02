// SLUICE_COMMAND=build/release/bin/sluice node tests/dashboard/dashboard_test.mjs
import { after, describe } from "node:test";

import { browser } from "./browser.mjs";
import { incident } from "./incident.mjs";
import { modules } from "./modules.mjs";
import { pages } from "./pages.mjs";

describe("the dashboard", () => {
  after(() => browser.close());
  incident();
  pages();
  modules();
});
