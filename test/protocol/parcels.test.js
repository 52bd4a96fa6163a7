import { randomBytes } from "node:crypto";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { packParcel, unpackParcel } from "../../src/lib/protocol/formats/parcel.ts";
import { ParcelCollector, parcelBlock, parcelParts } from "../../src/lib/protocol/formats/parcel-text.ts";

const RUNS = { seed: 7, numRuns: 200 };

const jws = [30, 2000, 64].map((size) => randomBytes(size).toString("base64url")).join(".");
const parcel = packParcel("bundle", jws);
const block = parcelBlock("bundle", parcel);
const parts = parcelParts("bundle", parcel);

const read = (text) =>
  new ParcelCollector("bundle")
    .add(text)
    .parcels()
    .map((each) => unpackParcel("bundle", each));

test.each([
  ["CRLF and a byte-order mark", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["a quoted reply", (text) => `On Monday, ops wrote:\n${text.replace(/^/gm, "> > ")}\n-- \nops, room 4`],
  ["a chat's code fence, on one line", (text) => `\`\`\`${text.replaceAll("\n", " ")}\`\`\``],
  ["typographic dashes and spaces", (text) => text.replaceAll("--", "—").replaceAll(" ", "\u00a0")],
  ["quoted-printable's soft breaks", (text) => text.replace(/.{40}/g, "$&=\r\n")],
  ["lower case, as with Caps Lock under a scanner", (text) => text.toLowerCase()],
  ["being pasted twice", (text) => text + text],
])("a parcel survives %s", (_, mangle) => {
  expect(read(mangle(block))).toEqual([jws]);
  expect(read(mangle(`${parts.join("\n")}\n`))).toEqual([jws]);
});

test("a parcel survives wrapping at any width, and its parts any order", async () => {
  const orders = fc.shuffledSubarray(parts, { minLength: parts.length });
  const survives = fc.property(fc.integer({ min: 1, max: 200 }), orders, (width, shuffled) => {
    const wrap = (text) => text.replaceAll("\n", " ").replace(new RegExp(`.{${width}}`, "g"), "$&\n");
    expect(read(wrap(block))).toEqual([jws]);
    expect(read(wrap([...shuffled, shuffled[0]].map((part) => `QR-Code:${part}\n`).join("")))).toEqual([jws]);
  });
  await fc.assert(survives, RUNS);
});

test("any character changed, lost or added is noticed", async () => {
  const noticed = fc.property(
    fc.nat(parcel.length - 1),
    fc.constantFrom("", "A", "7", "1", "AB"),
    (at, put) => {
      fc.pre(put !== parcel[at]);
      const damaged = parcelBlock("bundle", parcel.slice(0, at) + put + parcel.slice(at + 1));
      expect(() => read(damaged)).toThrow("changed or cut short");
    },
  );
  await fc.assert(noticed, RUNS);
});

test("what is missing is named", () => {
  expect(() => read(parts.filter((_, index) => index !== 1 && index !== 3).join("\n"))).toThrow(
    `lacks parts 2, 4 of ${parts.length}`,
  );
  expect(() => read(block.slice(0, 500))).toThrow("cut short");
  expect(() => read("")).toThrow("There is no bundle");
  expect(() => new ParcelCollector("decision").add(block).parcels()).toThrow("nobody has signed it yet");
});

test("a small parcel cannot unpack past the limit", () => {
  const huge = packParcel("bundle", `AA.${Buffer.alloc(65 * 2 ** 20).toString("base64url")}.AA`);
  expect(() => unpackParcel("bundle", huge)).toThrow("over the limit of 64 MiB");
});
