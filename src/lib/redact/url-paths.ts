// Tokens in the path of a URL. Ids look much the same, so this is only for the record.
import { looksRandom, UUID } from "./randomness.ts";
import { REDACTED } from "./scanner.ts";

const JWT = /eyJ[\w-]{8,256}(?:\.|%2e)[\w.%-]*/gi;
const TELEGRAM_TOKEN = /(?<=\/bot)\d+(?::|%3a)[\w-]+/gi;
const SLACK_WEBHOOK = /(?<=\/(?:services|workflows|triggers)\/)[TE][A-Z0-9]+\/[A-Z0-9]+\/[\w/]+/g;
const LONG_SEGMENT = /(?<=\/)[\w.~%+=:@-]{20,}/g;

const COMMIT_HASH = /(?<![0-9a-z])(?:[0-9a-f]{40}|[0-9a-f]{64})(?![0-9a-z])/g;
/** An object's id with its type in front, such as `ch_3Mml…`. Keys of this form are known by their prefix. */
const TYPED_ID = /^[a-z]{2,8}_[A-Za-z0-9]{1,27}$/;
const LONG_RUN = /[A-Za-z0-9]{20}|(?=[\w-]{0,18}[a-z][A-Z])[\w-]{20}/;

function isToken(segment: string): boolean {
  const rest = segment.replace(new RegExp(UUID, "gi"), "").replace(COMMIT_HASH, "");
  return !TYPED_ID.test(segment) && LONG_RUN.test(rest) && looksRandom(rest);
}

export function redactUrlPaths(text: string): string {
  if (!text.includes("/")) return text;
  return text
    .replace(TELEGRAM_TOKEN, REDACTED)
    .replace(SLACK_WEBHOOK, REDACTED)
    .replace(LONG_SEGMENT, (segment) => (isToken(segment) ? REDACTED : segment.replace(JWT, REDACTED)));
}
