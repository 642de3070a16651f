// Numbers, sizes, durations and times as people read them.

let clock;

export function setZone(timeZone) {
  // Swedish writes dates as ISO 8601 does.
  clock = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
}

export function when(time, withSeconds = false) {
  return time == null ? "–" : clock.format(new Date(time)).slice(0, withSeconds ? 19 : 16);
}

export const whole = (count) => count?.toLocaleString("en") ?? "–";

export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function number(value, digits = 4) {
  if (value == null) return "–";
  const rounded = (v) => String(Number(v.toPrecision(digits)));
  const power = Math.floor(Math.log10(Math.abs(value)) / 3);
  if (Math.abs(value) < 10_000 || power > 6) return rounded(value);
  return `${rounded(value / 1000 ** power)} ${" kMGTPE"[power]}`;
}

export const bytes = (size) => `${number(size, 3)}${size < 10_000 ? " " : ""}B`;

export function duration(seconds) {
  if (seconds == null) return "–";
  const [d, h, m] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (d) return h ? `${whole(d)} d ${h} h` : `${whole(d)} d`;
  if (h) return m ? `${h} h ${m} min` : `${h} h`;
  return m ? `${m} min` : `${Math.floor(seconds)} s`;
}
