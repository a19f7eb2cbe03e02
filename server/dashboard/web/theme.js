// Light or dark: the system's, until the user picks the other.

import { redraw } from "./screen.js";

const stored = "sluice.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", redraw);

const systemTheme = () => (systemIsDark.matches ? "dark" : "light");

export const theme = () => localStorage.getItem(stored) ?? systemTheme();

export function switchTheme() {
  const other = theme() === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(stored);
  else localStorage.setItem(stored, other);
  redraw();
}
