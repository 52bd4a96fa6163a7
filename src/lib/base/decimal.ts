/** Exact arithmetic on JSON numbers: each is a bigint count of the smallest supported fraction. */

export const MAX_DIGITS = 30;

const ONE = 10n ** BigInt(MAX_DIGITS);
const WHOLE = /^(?:0|[1-9]\d{0,29})$/;
const PARTS = /^(-?)(0|[1-9]\d{0,99})(?:\.(\d{1,100}))?(?:[eE]([+-]?\d{1,3}))?$/;

export const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);

/** Undefined for anything but a JSON number with at most `MAX_DIGITS` on each side of its point. */
export function readDecimal(text: string): bigint | undefined {
  if (WHOLE.test(text)) return BigInt(text) * ONE;
  const [, sign, whole, fraction = "", exponent = "0"] = PARTS.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const digits = BigInt(`${sign}${whole}${fraction}`);
  const shift = MAX_DIGITS + Number(exponent) - fraction.length;
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift < 0 && digits % factor !== 0n) return undefined;
  const value = shift < 0 ? digits / factor : digits * factor;
  return magnitude(value) < ONE * ONE ? value : undefined;
}

export function decimalText(value: bigint): string {
  const fraction = String(magnitude(value) % ONE)
    .padStart(MAX_DIGITS, "0")
    .replace(/0+$/, "");
  return `${value < 0n ? "-" : ""}${magnitude(value) / ONE}${fraction && `.${fraction}`}`;
}
