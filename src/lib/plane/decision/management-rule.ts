import { Refusal } from "../../base/errors.ts";
import { MANAGE_HOST } from "../../protocol/model/hosts.ts";
import { CHAT_PATH, MANAGE_PREFIX, MODEL_PREFIX } from "../../protocol/model/names.ts";
import type { HttpCall } from "./decide.ts";

const METHODS = ["GET", "POST"];

/** Plain segments only, so that no reading of the path can leave the prefix. */
const PLAIN_PATH = /^(\/[A-Za-z0-9][\w.-]*)+$/;

/** The one egress rule of a management turn. */
export function requireManageCall({ host, port, method, path }: HttpCall): void {
  if (
    host === MANAGE_HOST &&
    port === undefined &&
    METHODS.includes(method) &&
    path.startsWith(MANAGE_PREFIX) &&
    PLAIN_PATH.test(path)
  )
    return;
  throw new Refusal(
    "egress_denied",
    `A management turn can only ${METHODS.join(" and ")} under /to/${MANAGE_HOST}${MANAGE_PREFIX}.`,
  );
}

/** A model's server has other routes, for files, search and stored state. A turn gets only the chat. */
export function isModelCall({ method, path }: HttpCall): boolean {
  if (!path.startsWith(MODEL_PREFIX)) return false;
  if (method === "POST" && path === MODEL_PREFIX + CHAT_PATH) return true;
  throw new Refusal(
    "egress_denied",
    `The model is reached by POST ${MODEL_PREFIX}${CHAT_PATH}, and no other call.`,
  );
}
