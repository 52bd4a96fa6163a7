/** Names of people, agents, roles, workspaces, skills, tokens and credentials. */
export const NAME = /^[a-z0-9][a-z0-9._-]{0,63}$/;

/** An authority or an application's own scope, such as `billing:write`. */
export const SCOPE = /^[A-Za-z0-9][A-Za-z0-9._:/-]{0,127}$/;

export const HEADER_NAME = /^[a-z0-9!#$%&'*+.^_`|~-]{1,128}$/;

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The built-in agent that proposes changes for an administrator. */
export const ADMIN_AGENT = "admin";

export const DEFAULT_WORKSPACE = "default";

/** A UUIDv7 starts with the time, so its end is the part that tells two apart. */
export const shortId = (id: string): string => id.slice(-8);

/** What a freeze covers, in words. */
export const describeScope = ({ scope, target }: { scope: string; target: string | null }): string =>
  scope === "global" ? "everything" : `${scope} ${target}`;

/** The flag that a suggested command needs to reach a workspace other than the usual one. */
export const workspaceFlag = (workspace: string | null | undefined): string =>
  !workspace || workspace === DEFAULT_WORKSPACE ? "" : ` --workspace ${workspace}`;

export const MANAGE_PREFIX = "/v1/manage/";

/** The gateway serves this part of the prefix itself, from the endpoint that an owner set. */
export const MODEL_PREFIX = `${MANAGE_PREFIX}model/`;

export const CHAT_PATH = "chat/completions";

/** How every token of a plane begins: its fixed JOSE header. */
export const TOKEN_START = `${Buffer.from('{"alg":"EdDSA","typ":"outturn+jwt"}').toString("base64url")}.`;

export const containsToken = (text: string): boolean => text.includes(TOKEN_START);
