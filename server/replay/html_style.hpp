#pragma once

#include <string_view>

namespace sluice::replay {

inline constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; --page: #f5f7fa; --card: #fff; --text: #1b2430; --soft: #5d6b7c;
  --line: #e1e6ed; --blue: #3b82c4; --red: #d63d3d; --amber: #c98510; --green: #17835b; }
@media (prefers-color-scheme: dark) { :root { --page: #10151c; --card: #19212b; --text: #e4eaf1;
  --soft: #97a5b6; --line: #2b3644; --blue: #5b9fdd; --red: #f47171; --amber: #e9b04d; --green: #4cc596; } }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1120px; margin: 0 auto; padding: 32px 20px 56px; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0 0 6px; font-size: 17px; overflow-wrap: anywhere; }
p, ul { margin: 0 0 10px; }
ul { padding-left: 20px; overflow-wrap: anywhere; }
a { color: inherit; text-decoration-color: var(--soft); text-underline-offset: 3px; }
.soft, th, figcaption { color: var(--soft); }
section, .total { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
section { margin-top: 16px; padding: 18px 20px 12px; break-inside: avoid; }
.totals { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 16px; margin-top: 20px; }
.total { padding: 12px 18px; }
.total b { display: block; font-size: 27px; line-height: 1.25; }
.total.refused b, td.refused { color: var(--red); }
.total.flagged b, td.flagged { color: var(--amber); }
.halves { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 8px 32px; }
.advice { border-left: 3px solid var(--green); padding-left: 12px; }
.advice b { color: var(--green); }
.tag { margin-left: 8px; padding: 1px 8px; border: 1px solid; border-radius: 10px; color: var(--amber);
  font-size: 12px; font-weight: 400; white-space: nowrap; }
.scroll { overflow-x: auto; }
.scroll > svg { min-width: 720px; }
table { width: 100%; margin-bottom: 8px; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 0 5px 16px; text-align: right; white-space: nowrap; vertical-align: top; }
th { font-size: 13px; font-weight: 500; }
td { border-top: 1px solid var(--line); }
.text { min-width: 130px; text-align: left; white-space: normal; overflow-wrap: anywhere; }
tr > :first-child { padding-left: 0; }
figure { margin: 0 0 8px; }
figcaption { font-size: 13px; }
i { display: inline-block; width: 10px; height: 10px; margin: 0 5px 0 14px; border-radius: 2px; background: currentColor; }
svg { display: block; width: 100%; font-size: 12px; }
i.admitted, rect.admitted { color: var(--blue); }
i.refused, rect.refused, svg .now { color: var(--red); }
i.flagged, rect.flagged { color: var(--amber); }
svg .suggested { color: var(--green); }
rect, .label { fill: currentColor; }
g:hover { opacity: .7; }
.tick { fill: var(--soft); }
.label { font-weight: 600; stroke: var(--card); stroke-width: 4; paint-order: stroke; }
.grid { stroke: var(--line); }
.curve { fill: var(--blue); fill-opacity: .16; stroke: var(--blue); stroke-width: 1.5; }
.marker { stroke: currentColor; stroke-width: 1.5; stroke-dasharray: 5 4; }
)";

}  // namespace sluice::replay
