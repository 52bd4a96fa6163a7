import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packParcel, unpackParcel } from "../../src/lib/protocol/formats/parcel.ts";
import { ParcelCollector, parcelBlock } from "../../src/lib/protocol/formats/parcel-text.ts";
import { scratchFolder } from "./command.js";
import { Person } from "./person.js";

export const isInstalled = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;

/** What someone carries between machines. */
export function onStick(content) {
  const path = join(scratchFolder(), `${randomUUID()}.txt`);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

export const asFile = (kind, ...signed) =>
  onStick(signed.map((each) => parcelBlock(kind, packParcel(kind, each))).join(""));

export const signedIn = (kind, path) =>
  new ParcelCollector(kind)
    .add(readFileSync(path, "utf8"))
    .parcels()
    .map((parcel) => unpackParcel(kind, parcel));

export const exported = async (person, ids, options) =>
  asFile("bundle", (await person.call("POST /v1/offline/bundles", { body: { ids }, ...options })).bundle);

/** Someone whose home has a key and a pin, and has never met the plane. */
export async function offlinePerson(plane, name, roles) {
  const person = Object.assign(await Person.create(name), { plane });
  await plane.ops.change("person.add", { name, key: person.key.line, roles });
  await person.json([
    "offline",
    "trust",
    await exported(plane.ops, []),
    "--plane",
    plane.fingerprint,
    "--name",
    name,
  ]);
  return person;
}

/** Signs a bundle's one item with the real command, and gives the file of decisions. */
export async function signOffline(person, bundle, hash, options) {
  const out = onStick();
  await person.signed(["offline", "sign", bundle, "--hash", hash, "--out", out], options);
  return out;
}

/** Photographs each code in a command's output, as on a dark screen, and gives what zbarimg reads. */
export function scanCodes(output) {
  const SCALE = 4;
  return output.match(/(^[ ▀▄█]{20,}\n)+/gm).map((code) => {
    const lines = code.split("\n").slice(0, -1);
    const rows = lines.flatMap((line) =>
      ["▀█", "▄█"].map((lit) => [...line].map((cell) => (lit.includes(cell) ? 255 : 0))),
    );
    const dark = (length) => Array(length).fill(0);
    const margin = dark(4).map(() => dark(rows[0].length));
    const screen = [...margin, ...rows, ...margin].map((row) => [...dark(4), ...row, ...dark(4)]);
    const enlarged = (items) => items.flatMap((item) => Array(SCALE).fill(item));
    const photo = `${onStick()}.pgm`;
    const header = `P5 ${screen[0].length * SCALE} ${screen.length * SCALE} 255\n`;
    writeFileSync(
      photo,
      Buffer.concat([Buffer.from(header), Buffer.from(enlarged(screen.map(enlarged)).flat())]),
    );
    return execFileSync("zbarimg", ["-q", "--nodbus", "--raw", "-Sdisable", "-Sqrcode.enable", photo], {
      encoding: "utf8",
    });
  });
}
