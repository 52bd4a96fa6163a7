import { messageOf } from "../base/errors.ts";
import type { KeychainReply, KeychainRequest } from "./keychain.ts";

const SERVICE = "outturn";

/** What libsecret says when there is no session bus, or nothing on it that keeps secrets. */
const NO_SERVICE =
  /autolaunch|dbus-launch|machine-id|was not provided by|ServiceUnknown|could not connect|not activatable/i;

async function answer(request: KeychainRequest): Promise<KeychainReply> {
  // Loading fails where libsecret is not installed.
  const keytar = await import("keytar").then(({ default: loaded }) => loaded).catch(() => undefined);
  if (!keytar) return { absent: true };
  try {
    if (request.action === "get") return { secret: await keytar.getPassword(SERVICE, request.account) };
    if (request.action === "set") await keytar.setPassword(SERVICE, request.account, request.secret);
    else await keytar.deletePassword(SERVICE, request.account);
    return { secret: null };
  } catch (error) {
    return NO_SERVICE.test(messageOf(error)) ? { absent: true } : { failure: messageOf(error) };
  }
}

process.once("message", async (request: KeychainRequest) => process.send?.(await answer(request)));
