import type { Refusal } from "../base/errors.ts";
import { problemOf } from "../protocol/api/problem.ts";
import { redactText } from "../redact/text.ts";

/** A refusal as it leaves the gateway's port. Its message may repeat what someone else wrote. */
export const problemForAgent = (refusal: Refusal) => ({
  ...problemOf(refusal),
  detail: redactText(refusal.message),
});
