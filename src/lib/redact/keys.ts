// Which names hold a secret. A name is judged by how it ends, with case and punctuation removed.

const PASSWORD = "passwords?|passwd|pwd|passphrase|passcode|(?:db|smtp|mail|user|admin|root)pass";
const KEY_KINDS =
  "api|secret|private|access|signing|encryption|master|auth|licen[cs]e|account|subscription|app|" +
  "application|client|consumer|session|shared|admin|service|role|hmac|webhook";
const SECRET_NAME = new RegExp(
  `(?:${PASSWORD}|(?:${KEY_KINDS})keys?|secret(?:string|value|keybase)?|token|(?:access|refresh|api|auth)tokens|` +
    "credentials?|authorization|cookie|jwt|assertion|amzsignature)$",
);
const PASSWORD_NAME = new RegExp(`(?:${PASSWORD})$`);

const PAGING =
  "(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|skip|resume)";
const CURSOR_NAME = new RegExp(`(?:${PAGING}(?:forward|backward)?token|cursor|page|after|before|next)$`);
const ORDINARY_NAME =
  /(?:idempotency|request|cancellation|per|first|last|max|min|stop|start|end)token$|^(?:bos|eos|pad|unk|sep|cls|mask)token$|public\w*key$|^assertion$|(?:with|use|allow)credentials$/;

/** How a secret-like name can end: a quick filter in front of `isSecretKey`. */
export const KEY_ENDINGS =
  "passwords?|passwd|pwd|phrase|code|pass|keys?|secret|string|value|base|tokens?|credentials?|" +
  "authorization|cookie|jwt|assertion|signature";

export const plainName = (key: string): string => key.toLowerCase().replace(/[^a-z0-9]/g, "");

export const isCursorKey = (key: string): boolean => CURSOR_NAME.test(plainName(key));

export const isPasswordKey = (key: string): boolean => PASSWORD_NAME.test(plainName(key));

export function isSecretKey(key: string): boolean {
  const name = plainName(key);
  return SECRET_NAME.test(name) && !CURSOR_NAME.test(name) && !ORDINARY_NAME.test(name);
}

/** A short number under `token` and its kin is a count or an index. */
export const isSecretNumber = (key: string, digits: string): boolean =>
  isPasswordKey(key) || /secret$/i.test(key) || digits.length >= 8;

/** Whether a string under a secret-like key is one of the few kinds that hold no secret. */
export function isHarmlessString(key: string, value: string): boolean {
  if (/^(?:|\$\{[\w.]+\}|\$?\{\{[\w. ]+\}\}?)$/.test(value)) return true;
  if (/^(?:old)?pwd$/i.test(key)) return value.startsWith("/");
  return key === "credentials" && /^(?:include|omit|same-origin)$/.test(value);
}
