import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { fingerprint, name } from "../model/fields.ts";

/** A login signed on one machine for another. It is never stored: the plane's bundle is its only copy. */
export const offlineLogin = defineKind({
  kind: "login.offline",
  decision: "login",
  request: z.strictObject({ person: name, one_time_key: fingerprint }),
  result: z.object({}),
  title: ({ change }) => `log in as ${change.person} on another machine`,
});

export const offlineKinds = [offlineLogin];
