// The stages and sites, with what waits at each.
import { badge, box, card, el, heading, link, notice, quiet, table, tile, toneOf } from "./dom.js";
import { bytes, duration, plural, when, whole } from "./format.js";
import { ask } from "./requests.js";
import { violationTable } from "./violations.js";

const TONES = { running: "good", starting: "warn", paused: "warn", dead: "bad", failing: "bad" };
const STEPS = [
  ["Sites", /^(preaggregator|fte)\./],
  ["Collect", /^collector/],
  ["Compute", /^cme/],
  ["Load hours", /^ldr$/],
  ["Load days", /^dldr$/],
];

export async function flow(_, about) {
  const [status, recent] = await Promise.all([ask("status"), ask("violations", { count: 5 })]);
  return [
    heading("Flow", quiet(status.plan ? `Plan ${status.plan}` : "No plan has been built yet")),
    status.problems.map((text) => notice(text, "bad")),
    status.troubles.map((text) => notice(text, "warn")),
    tiles(status, about),
    card("Stages", stages(status.components)),
    places(status),
    card("Latest violations", violationTable(recent.violations, "No threshold has been crossed.")),
  ];
}

const total = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0);

function tiles(status, about) {
  const { components, open_violations: open, refused_files: refused } = status;
  const running = components.filter((row) => row.state === "running").length;
  const [health, tone] = !status.healthy ? ["Needs attention", "bad"]
    : status.troubles.length ? ["Degraded", "warn"]
    : running ? ["Healthy", "good"] : ["Stopped", ""];
  const grave = total(open.filter((row) => toneOf(row.severity) === "bad"), "count");
  const age = about.newest && Math.max(Date.now() - new Date(about.newest), 0) / 1000;
  return box("tiles",
    tile("Channel", health, `${running} of ${components.length} components running`, tone),
    tile("Newest reading", when(about.newest), about.newest && `${duration(age)} ago`),
    tile("Files waiting", whole(total(components, "waiting")), bytes(total(components, "waiting_bytes"))),
    tile("Open violations", link(whole(total(open, "count")), "violations"),
      open.length ? `on ${plural(open.length, "threshold")}` : "all within limits", grave ? "bad" : open.length ? "warn" : ""),
    tile("Refused files", link(whole(refused), "files"),
      `${plural(status.files_with_rejects, "file")} with rows set aside`, refused ? "warn" : ""));
}

function stages(components) {
  const steps = STEPS.map(([title, names]) => [title, components.filter((c) => names.test(c.component))]);
  const beside = components.filter((c) => !STEPS.some(([, names]) => names.test(c.component)));
  return [
    box("flow", steps.filter(([, rows]) => rows.length).map(([title, rows]) =>
      box("step", box("label", title), rows.map(stage)))),
    box("label", "Alongside"),
    box("beside", beside.map(stage)),
  ];
}

function stage(row) {
  const waiting = `${bytes(row.waiting_bytes)}, oldest ${duration(row.oldest_seconds)}`;
  const rate = row.per_minute ? `${whole(row.per_minute)} ${row.unit} a minute` : null;
  return box(`stage ${TONES[row.state] ?? ""}`,
    box("spread", el("strong", {}, row.component), badge(row.state, TONES[row.state])),
    box("backlog", el("b", {}, whole(row.waiting)), " waiting"),
    row.waiting > 0 && box("quiet", waiting),
    box("quiet", rate ?? `${whole(row.done)} done`),
    row.last_error && box("last-error", `${when(row.last_error_at)}: ${row.last_error}`));
}

function places({ sites, canisters, topics, receivers }) {
  const reach = (row) => (row.trouble ? badge("out of reach", "bad") : badge("no trouble", "good"));
  const siteState = (row) => row.trouble ? badge("link down", "bad")
    : !row.plan ? badge("waits for a plan", "warn")
    : row.active ? badge("active", "good") : badge("inactive");
  const listings = [
    ["Sites", sites, [
      ["Site", (r) => r.name], ["State", siteState], ["Canisters", (r) => r.canisters.join(", ")],
      ["Rows to collect", (r) => whole(r.rows_to_collect), "number"],
      ["Summaries to load", (r) => whole(r.summaries_to_load), "number"],
      ["Reduction", (r) => (r.reduction ? `${r.reduction}×` : "–"), "number"],
      ["Report's age", (r) => duration(r.report_age_seconds), "number"]]],
    ["Canisters", canisters, [
      ["Canister", (r) => r.name], ["State", reach], ["Reports to", (r) => r.owner],
      ["Newest reading", (r) => when(r.reported)], ["Files waiting", (r) => whole(r.waiting), "number"]]],
    ["Kafka", topics, [["Source", (r) => r.name], ["State", reach], ["Topics", (r) => r.topics.join(", ")]]],
    ["Alert receivers", receivers, [
      ["Receiver", (r) => r.receiver], ["Last error", (r) => r.last_error ?? "–"],
      ["Events waiting", (r) => whole(r.events_waiting), "number"]]],
  ];
  return listings.map(([title, rows, columns]) => rows.length && card(title, table(columns, rows)));
}
