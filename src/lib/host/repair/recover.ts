import type { KeyObject } from "node:crypto";
import { recover } from "../../plane/features/recovery/recover.ts";
import type { Plane } from "../../plane/plane.ts";
import { hostActor } from "./on-host.ts";

export const recoverFromHost = (plane: Plane, code: KeyObject, enrolment: Parameters<typeof recover>[3]) =>
  plane.store.write((tx) => recover(plane, tx, code, enrolment, hostActor()));
