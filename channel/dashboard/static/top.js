// The highest or lowest resources or groups.
import { box, card, heading, link, notice, pinned, quiet, ranges, select, table } from "./dom.js";
import { number, when, whole } from "./format.js";
import { ask, mistake, pick, spanOf } from "./requests.js";

const MEASURES = ["mean", "max", "min", "sum", "increase", "p50", "p95", "p99"];

export async function top(asked) {
  const [{ metrics }, { groups }] = await Promise.all([ask("metrics"), ask("search", { count: 1000 })]);
  if (!metrics.length) return [heading("Top-N"), card(null, quiet("Nothing has been loaded yet."))];
  const given = { metric: metrics[0], count: "10", ...asked };
  const ofGroups = given.of === "groups";
  if (ofGroups) delete given.group;
  const query = { ...pick(given, "metric", "by", "order", "of", "group", "count"), ...spanOf(given) };
  const found = await ask("top", query).catch(mistake);
  return [
    heading("Top-N"),
    box("controls",
      select("Metric", "metric", metrics, given),
      select("By", "by", MEASURES, given),
      select("Order", "order", ["highest", "lowest"], given),
      select("Of", "of", ["resources", "groups"], given),
      !ofGroups && select("In group", "group", ["", ...groups.names], given),
      select("Show", "count", ["10", "25", "100"], given),
      ranges(["1h", "24h", "7d", "30d", "1y", "day", "week", "month"], given)),
    found.mistake ? notice(found.mistake, "warn") : ranking(found, given, ofGroups ? "group" : "resource"),
  ];
}

function ranking(found, given, kind) {
  const most = Math.max(...found.rows.map((row) => Math.abs(row.value))) || 1;
  const bar = (row) => {
    const fill = box("bar");
    fill.style.width = `${(100 * Math.abs(row.value)) / most}%`;
    return fill;
  };
  const by = given.by ?? "mean";
  const others = ["min", "mean", "max"].filter((key) => key !== by);
  return card(null,
    table([
      ["#", (r) => found.rows.indexOf(r) + 1, "time"],
      [kind, (r) => link(r.name, "chart", { [kind]: r.name, metric: given.metric, ...spanOf(given) })],
      [by, (r) => number(r.value), "number strong"],
      ["", bar, "wide"],
      ...others.map((key) => [key, (r) => number(r[key]), "number"]),
      ["Samples", (r) => whole(r.count), "number"],
    ], found.rows, "There are no samples in this range."),
    box("spread", quiet(`${when(found.from)} to ${when(found.to)}`), pinned(given, found)));
}
