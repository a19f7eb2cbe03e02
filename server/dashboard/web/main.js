// Draws the page that the URL names, and keeps its figures fresh.

import { language, t } from "./i18n/language.js";
import { callers } from "./pages/callers.js";
import { health } from "./pages/health.js";
import { locks } from "./pages/locks.js";
import { overview } from "./pages/overview.js";
import { policies } from "./pages/policies.js";
import { rules } from "./pages/rules.js";
import { signInScreen } from "./pages/sign_in.js";
import { currentRoute, takeToken } from "./route.js";
import { drawWith, focus } from "./screen.js";
import { signIn, token } from "./session.js";
import { shell } from "./shell.js";
import { refreshStatus, status } from "./status.js";
import { theme } from "./theme.js";
import { dropUnusedCharts } from "./ui/chart.js";
import { closeDialog, dialog } from "./ui/dialog.js";
import { patch } from "./ui/dom.js";
import { toast } from "./ui/toast.js";

const refreshMs = 2000;
const pages = [overview, policies, callers, locks, rules, health];
const currentPage = () => pages.find(({ id }) => id === currentRoute().page) ?? overview;

drawWith(() => {
  document.documentElement.lang = language;
  document.documentElement.dataset.theme = theme();
  document.title = `${t(token ? currentPage().id : "signIn")} · Sluice`;
  patch(
    /** @type {Element} */ (document.getElementById("app")),
    token ? [shell(pages, currentPage()), dialog(), toast()] : signInScreen(enter),
  );
  dropUnusedCharts();
});

let isRefreshing = false;

async function refresh() {
  if (!token || isRefreshing) return;
  isRefreshing = true;
  await refreshStatus();
  isRefreshing = false;
  if (status.value && !status.error) currentPage().refresh?.(status.value);
}

/** @param {string | null} newToken */
async function enter(newToken) {
  if (newToken) {
    status.clear();
    signIn(newToken);
  }
  closeDialog();
  await focus(token ? "main" : "input");
  scrollTo(0, 0);
  if (status.value && token) currentPage().refresh?.(status.value);
  else refresh();
}

addEventListener("hashchange", () => enter(takeToken()));
enter(takeToken());
setInterval(refresh, refreshMs);
