// What the dashboard reads of the admin API, which server/admin/openapi.yaml describes.

interface Counts {
  admitted: number;
  refused: number;
  would_refuse: number;
}

interface LimitFigures extends Counts {
  id: string;
  name: string;
  dry_run: boolean;
  key_missing: number;
  queued: number;
}

interface PolicyFigures extends Counts {
  name: string;
  match: string[];
  matched: number;
  limits: LimitFigures[];
}

type Fields = Record<string, string>;

interface RefusedCaller {
  policy: string;
  limit: string;
  fields: Fields;
  nameable: boolean;
  count: number;
}

interface Figures {
  admitted: number;
  refused: number;
  unmatched: number;
  policies: PolicyFigures[];
  most_refused: RefusedCaller[];
  breakers: { name: string; policy: string; state: "closed" | "half_open" | "open" }[];
  store: {
    /** Empty if no node has reported. */
    kind: "memory" | "redis" | "";
    healthy: boolean;
    errors: number;
    keys: number;
    max_keys: number;
    overflowed: number;
    file_failing: boolean;
  };
}

interface SluiceNode {
  id: string;
  host: string;
  pid: number | null;
  this_node: boolean;
  started: number;
  seen: number;
  sluice_version: string;
  rules_version: string;
  error: string | null;
  figures: Figures | null;
}

interface Revision {
  version: string;
  policies: string;
  source: "file" | "edit";
  time: number;
  note: string;
}

interface Rules extends Revision {
  file: string;
  file_version: string;
  shared: boolean;
  failure: string | null;
}

interface Verdict {
  valid: boolean;
  problem: string | null;
  line: number | null;
}

interface Status {
  time: number;
  draining: boolean;
  rules: Omit<Rules, "policies" | "note" | "file">;
  nodes: SluiceNode[];
  fleet: Figures;
}

interface Caller {
  fields: Fields;
  policy?: string;
}

interface CallerLimit {
  policy: string;
  limit: string;
  key: string;
  scope: "caller" | "related" | "shared" | "incomplete";
  needs: string[];
  fields: Fields;
  subject: string | null;
  count: number;
  per_ms: number;
  overridden: boolean;
  dry_run: boolean;
  exempt: boolean;
  quota: { limit: number; remaining: number; reset_ms: number } | null;
  retry_after_ms: number;
  banned_ms: number;
  blocking: boolean;
}

interface CallerList {
  policy: string;
  list: "deny" | "allow" | "exempt";
  listed: boolean;
  needs: string[];
  blocking: boolean;
}

interface CallerClaim {
  policy: string;
  kind: "idempotent" | "lock";
  state: "incomplete" | "free" | "running" | "done" | "unknown" | "held";
  needs: string[];
  key: string | null;
  expires_in_ms: number;
}

interface CallerReport {
  blocked: boolean;
  changed: number;
  limits: CallerLimit[];
  lists: CallerList[];
  claims: CallerClaim[];
}

interface HeldLock {
  key: string;
  holding: string;
  holder: string;
  age_ms: number | null;
  expires_in_ms: number;
}

/** What the dashboard uses of Chart.js, which the page loads as a classic script. */
declare class Chart {
  static instances: Record<string, Chart>;
  static getChart(canvas: HTMLCanvasElement): Chart | undefined;
  constructor(canvas: HTMLCanvasElement, settings: object);
  canvas: HTMLCanvasElement;
  data: { datasets: object[] };
  options: object;
  update(mode: "none"): void;
  destroy(): void;
}
