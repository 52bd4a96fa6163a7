import * as z from "zod";
import { hashOf } from "../../base/canonical.ts";
import { defineKind } from "../model/effect.ts";
import { hash, name } from "../model/fields.ts";

export const skillFiles = z.record(z.string(), z.string());

const version = z.number().int().min(1);

const writes = z.enum(["on", "off"]);

export const skillPublish = defineKind({
  kind: "skill.publish",
  request: z.strictObject({ files: skillFiles, turn_writes_on: z.boolean().default(false) }),
  // The files themselves are on the card as a diff, so the change names them by digest.
  change: z.strictObject({ files_sha256: hash, turn_writes_on: z.literal(true).optional() }),
  state: ({ files, turn_writes_on }) => ({
    files_sha256: hashOf(files),
    ...(turn_writes_on && { turn_writes_on }),
  }),
  replaces: z.strictObject({ version }).nullable(),
  becomes: z.strictObject({ name, version, writes }),
  result: z.object({ name, version, writes }),
  title: ({ replaces, becomes }) => {
    const from = replaces && replaces.version !== becomes.version ? `${replaces.version} → ` : "";
    return `publish skill ${becomes.name}, version ${from}${becomes.version}`;
  },
});

export const skillRemove = defineKind({
  kind: "skill.remove",
  request: z.strictObject({ name }),
  replaces: z.strictObject({ version }),
  result: z.object({ name }),
  title: ({ change }) => `remove skill ${change.name}`,
});

export const skillKinds = [skillPublish, skillRemove];
