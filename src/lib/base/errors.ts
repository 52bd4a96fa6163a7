/** Every failure's stable code, with the HTTP status that the API gives it. */
const HTTP_STATUS = {
  invalid_input: 400,
  invalid_target: 400,
  invalid_bundle: 400,
  ambiguous_request: 400,
  unknown_effect: 400,
  redacted_value: 400,

  not_logged_in: 401,
  invalid_token: 401,
  wrong_audience: 401,
  turn_ended: 401,

  forbidden: 403,
  frozen: 403,
  agent_inactive: 403,
  signature_required: 403,
  invalid_signature: 403,
  not_eligible: 403,
  pin_mismatch: 403,
  egress_denied: 403,
  address_denied: 403,
  credential_header_refused: 403,
  credential_revoked: 403,
  host_not_bound: 403,
  seal_invalid: 403,
  scope_denied: 403,
  writes_disabled: 403,
  approval_denied: 403,
  invalid_confirmation: 403,
  tool_changed: 403,
  sandbox_unavailable: 403,

  not_found: 404,

  already_exists: 409,
  already_decided: 409,
  effect_changed: 409,
  hash_mismatch: 409,
  expired: 409,
  last_owner: 409,
  loosening_not_alone: 409,
  quorum_unreachable: 409,

  too_large: 413,
  upgrade_refused: 426,
  approval_required: 428,
  too_many: 429,

  failed: 500,
  cancelled: 500,
  keychain_unavailable: 500,
  audit_broken: 500,
  upstream_failed: 502,
  unavailable: 503,
  unreachable: 503,
  upstream_timeout: 504,
} as const;

export type ErrorCode = keyof typeof HTTP_STATUS;

export const isErrorCode = (text: unknown): text is ErrorCode =>
  typeof text === "string" && Object.hasOwn(HTTP_STATUS, text);

/**
 * An outcome that was planned for, as opposed to a bug. The message names the cause and the next
 * step, and never holds a secret. `details` become extra members of the problem or JSON error.
 */
export class Refusal extends Error {
  readonly code: ErrorCode;
  readonly details: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, details: Record<string, unknown> = {}) {
    super(message);
    this.name = "Refusal";
    this.code = code;
    this.details = details;
  }

  get status(): number {
    return HTTP_STATUS[this.code];
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a system or library error, such as `ENOENT`. */
export const systemCodeOf = (error: unknown): string | undefined =>
  error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
