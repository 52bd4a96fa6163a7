/** Picks the workspace, by name or id. Without it a request is for the caller's default workspace. */
export const WORKSPACE_HEADER = "outturn-workspace";

/** On every reply: the plane's fingerprint. On a request: the one that the client has pinned. */
export const PLANE_HEADER = "outturn-plane";

/** Marks a refusal as the gateway's own, and not an upstream's. */
export const REFUSAL_HEADER = "outturn-refusal";

/** Carries a headless token or a chat echo with a write. */
export const CONFIRMATION_HEADER = "outturn-confirmation";

/** The turn token of a call that `outturn run` took out of a tunnel, whose other headers are its client's. */
export const TUNNEL_HEADER = "outturn-tunnel";

/** On a reply that the gateway altered: `headers`, `body` or both. A long stream has it as a trailer. */
export const REDACTED_HEADER = "outturn-redacted";
