// One metric of a resource or a group.
import { badge, box, card, heading, link, notice, pinned, quiet, ranges, select, tile, toneOf } from "./dom.js";
import { number, when, whole } from "./format.js";
import { plot } from "./plot.js";
import { address, ask, mistake, pick, spanOf } from "./requests.js";
import { violationTable } from "./violations.js";

export async function chart(asked, about) {
  const subject = pick(asked, "resource", "group");
  const name = asked.resource ?? asked.group;
  if (!name) return [heading("Chart"), card(null, link("Choose a resource or a group.", "search"))];
  const title = heading(name, badge(asked.resource ? "resource" : "group"));
  const { metrics } = await ask("metrics", subject);
  const given = { ...asked, metric: asked.metric ?? metrics[0] };
  if (!given.metric) return [title, card(null, quiet("There are no samples under this name."))];
  const query = { ...subject, metric: given.metric, ...spanOf(given) };
  const inRange = query.from || query.to ? query : { ...query, range: query.range ?? "24h" };
  const [found, crossed] = await Promise.all([
    ask("series", query).catch(mistake),
    given.resource && ask("violations", inRange).catch(mistake),
  ]);
  const controls = box("controls",
    select("Metric", "metric", metrics, given),
    found.per_second && quiet("per second"),
    given.group && link("Rank its members", "top", query),
    ranges(["1h", "6h", "24h", "7d", "30d", "90d", "1y"], given));
  if (found.mistake) return [title, controls, notice(found.mistake, "warn")];
  const zoom = (from, to) => location.assign(address("chart", { ...given, range: null, from, to }));
  const grain = found.grain === "sample" && !found.pooled ? "every sample"
    : `mean and min–max band ${found.pooled ? "of neighbouring samples" : `of each ${found.grain}`}`;
  return [
    title,
    controls,
    card(null,
      found.time.length ? plot(found, crossed?.violations ?? [], about.timezone, zoom)
        : box("empty quiet", "There are no samples in this range."),
      box("rules", found.thresholds.map((rule) => badge(describe(rule), toneOf(rule.severity)))),
      box("spread", quiet(`${when(found.from)} to ${when(found.to)} · ${grain} · drag to zoom`), pinned(given, found))),
    found.time.length && summary(found),
    crossed?.violations?.length && card("Violations in this range", violationTable(crossed.violations)),
  ];
}

function describe({ name, above, below, baseline }) {
  if (baseline != null) return `${name}: ${baseline} standard deviations from its baseline`;
  return above != null ? `${name}: above ${number(above)}` : `${name}: below ${number(below)}`;
}

function summary({ count, min, max, mean }) {
  const samples = count.reduce((sum, n) => sum + n);
  return box("tiles",
    tile("Minimum", number(Math.min(...min))),
    tile("Mean", number(mean.reduce((sum, value, i) => sum + value * count[i], 0) / samples)),
    tile("Maximum", number(Math.max(...max))),
    tile("Samples", whole(samples)));
}
