// Draws a series with uPlot: its mean, its band, its thresholds and its violations.
import { box, toneOf } from "./dom.js";
import { number, when } from "./format.js";

const HEIGHT = 340;
const STEPS = { hour: 3600, day: 86_400, week: 7 * 86_400, month: 31 * 86_400 };
// For each tick spacing in seconds: the label, then what is added when the year, month or day turns.
const TICKS = [
  [365 * 86_400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86_400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86_400, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
];

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const seconds = (time) => new Date(time).getTime() / 1000;

export function plot(found, violations, zone, onZoom) {
  const data = withGaps(found);
  const banded = found.grain !== "sample" || found.pooled;
  const limits = found.thresholds
    .map((rule) => ({ ...rule, at: rule.above ?? rule.below }))
    .filter((rule) => rule.at != null);
  const levels = limits.map((rule) => rule.at);
  const axis = { stroke: colour("quiet"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  const value = (_, v) => number(v, 6);
  const points = { show: true, size: 5, fill: colour("accent"), filter: (_, i) => lonely(data[i]) };
  const edge = (label) => ({ label, value, points: { ...points, size: 3 }, stroke: colour("edge"), width: 1 });
  const options = {
    height: HEIGHT,
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), zone),
    scales: {
      x: { range: () => [Math.min(seconds(found.from), found.time[0]), seconds(found.to)] },
      y: { range: (_, low, high) => uPlot.rangeNum(Math.min(low, ...levels), Math.max(high, ...levels), 0.1, true) },
    },
    axes: [
      { ...axis, values: TICKS, space: 80 },
      { ...axis, size: 70, values: (_, ticks) => ticks.map((tick) => number(tick, 6)) },
    ],
    series: [
      { label: "Time", value: (_, time) => when(time && time * 1000, true) },
      { label: banded ? "Mean" : "Value", value, points, stroke: colour("accent"), width: 2 },
      ...(banded ? [edge("Min"), edge("Max")] : []),
    ],
    bands: banded ? [{ series: [3, 2], fill: colour("band") }] : [],
    cursor: { y: false, drag: { setScale: false } },
    hooks: {
      drawAxes: [(u) => violations.forEach((violation) => shade(u, violation))],
      draw: [(u) => limits.forEach((rule) => rail(u, rule))],
      setSelect: [(u) => {
        const { left, width } = u.select;
        const at = (x) => new Date(u.posToVal(x, "x") * 1000).toISOString();
        if (width > 5) onZoom(at(left), at(left + width));
      }],
    },
  };
  return mounted(options, banded ? data : data.slice(0, 2));
}

// The chart takes its width from the page, and is released when a refresh replaces it.
function mounted(options, data) {
  const holder = box("plot");
  let drawn;
  const observer = new ResizeObserver(() => {
    const width = holder.clientWidth;
    if (!holder.isConnected) {
      observer.disconnect();
      drawn?.destroy();
    } else if (drawn) drawn.setSize({ width, height: HEIGHT });
    else drawn = new uPlot({ ...options, width }, data, holder);
  });
  observer.observe(holder);
  return holder;
}

// A line is not drawn across a time with no samples.
function withGaps({ time, mean, min, max, grain }) {
  const steps = time.slice(1).map((t, i) => t - time[i]).sort((a, b) => a - b);
  const longest = Math.max(1.5 * (STEPS[grain] ?? 0), 1.9 * steps[steps.length >> 1]);
  const rows = time.flatMap((t, i) => {
    const row = [t, mean[i], min[i], max[i]];
    return i && t - time[i - 1] > longest ? [[(t + time[i - 1]) / 2, null, null, null], row] : [row];
  });
  return [0, 1, 2, 3].map((column) => rows.map((row) => row[column]));
}

// The points that no line reaches.
const lonely = (values) =>
  [...values.keys()].filter((i) => values[i] != null && values[i - 1] == null && values[i + 1] == null);

function shade({ ctx, bbox, valToPos }, { started, ended, severity }) {
  const right = bbox.left + bbox.width;
  const x = (time) => Math.min(Math.max(valToPos(seconds(time), "x", true), bbox.left), right);
  ctx.save();
  ctx.globalAlpha = 0.12;
  ctx.fillStyle = colour(toneOf(severity));
  ctx.fillRect(x(started), bbox.top, Math.max((ended ? x(ended) : right) - x(started), 1), bbox.height);
  ctx.restore();
}

function rail({ ctx, bbox, valToPos }, { name, at, severity }) {
  const [y, unit] = [valToPos(at, "y", true), devicePixelRatio];
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = colour(toneOf(severity));
  ctx.lineWidth = 1.5 * unit;
  ctx.setLineDash([6 * unit, 4 * unit]);
  ctx.beginPath();
  ctx.moveTo(bbox.left, y);
  ctx.lineTo(bbox.left + bbox.width, y);
  ctx.stroke();
  Object.assign(ctx, { font: `${12 * unit}px system-ui`, textAlign: "left", textBaseline: "bottom" });
  ctx.fillText(name, bbox.left + 6 * unit, y - 3 * unit);
  ctx.restore();
}
