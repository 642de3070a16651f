// Open and past violations.
import { badge, card, heading, link, quiet, table, toneOf } from "./dom.js";
import { duration, number, when, whole } from "./format.js";
import { ask, pick, spanOf } from "./requests.js";

const MOST = "1000";

export async function violations(given) {
  const filters = { ...pick(given, "resource", "metric", "count"), ...spanOf(given) };
  const [open, past] = await Promise.all(
    ["open", "ended"].map((state) => ask("violations", { ...filters, state })));
  const listing = (title, found, ifEmpty) =>
    card(title, violationTable(found.violations, ifEmpty),
      found.more && quiet(`These are the newest ${whole(found.violations.length)}. `,
        given.count !== MOST && link("Show more", "violations", { ...given, count: MOST })));
  return [
    heading("Violations", quiet([given.resource, given.metric].filter(Boolean).join(" · "))),
    listing("Open", open, "No violation is open."),
    listing("Past", past, "No violation has ended."),
  ];
}

export function violationTable(rows, ifEmpty) {
  const lasted = (row) => duration((new Date(row.ended) - new Date(row.started)) / 1000);
  return table([
    ["Severity", (r) => badge(r.severity, toneOf(r.severity))],
    ["Threshold", (r) => r.threshold],
    ["Resource", (r) => link(r.resource, "chart", { ...pick(r, "resource", "metric"), ...around(r) })],
    ["Metric", (r) => r.metric],
    ["Started", (r) => when(r.started), "time"],
    ["Lasted", (r) => (r.ended ? lasted(r) : badge("still open", "bad")), "time"],
    ["Peak", (r) => number(r.peak), "number"],
  ], rows, ifEmpty);
}

// The violation, with enough on each side to show what is normal.
function around({ started, ended }) {
  const [first, last] = [started, ended ?? started].map((time) => new Date(time).getTime());
  const margin = Math.max(3 * 3_600_000, (last - first) / 2);
  const iso = (time) => new Date(time).toISOString();
  return { from: iso(first - margin), to: ended && iso(last + margin) };
}
