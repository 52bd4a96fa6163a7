export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND };

export const DURATION_HINT = "a duration such as 90s, 15m, 1h or 30d";

/** Milliseconds for `90s`, `15m`, `1h` or `30d`; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const [, count, unit = ""] = /^([1-9]\d{0,7})([smhd])$/.exec(text.trim().toLowerCase()) ?? [];
  const size = UNITS[unit];
  return size === undefined ? undefined : Number(count) * size;
}

/** The shortest exact spelling of a whole number of seconds. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, each]) => ms % each === 0) ?? ["s", SECOND];
  return `${Math.round(ms / size)}${unit}`;
}

let latest = { ms: Number.NaN, text: "" };

/** Under load, many calls in a row are for the same millisecond. */
export function iso(ms: number): string {
  if (ms !== latest.ms) latest = { ms, text: new Date(ms).toISOString() };
  return latest.text;
}

export const isoOrNull = (ms: number | null): string | null => (ms === null ? null : iso(ms));
