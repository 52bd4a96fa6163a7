/** What a webhook can subscribe to, the most urgent first. */
export const WEBHOOK_EVENTS = ["freezes", "revocations", "approvals", "proposals"] as const;

export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];

/**
 * Every type of audit entry, with the webhook event that it belongs to. A signed change is recorded under
 * the name of its kind. Stored logs hold these names, so none is ever renamed.
 */
const AUDIT_EVENTS = {
  "action_item.dismissed": null,
  "action_item.opened": null,
  "action_item.raised": null,
  "agent.add": null,
  "agent.approve": null,
  "agent.client_key": null,
  "agent.client_key_revoke": "revocations",
  "agent.key": null,
  "agent.key_revoke": "revocations",
  "agent.register": null,
  "agent.reject": null,
  "agent.resume": null,
  "agent.retire": "revocations",
  "agent.scopes": null,
  "agent.suspend": "revocations",
  "approval.denied": null,
  "approval.give": null,
  "approval.issue": null,
  "approval.requested": "approvals",
  "approval.revoked": "revocations",
  "audit.archived": null,
  "call.answered": null,
  "call.model": null,
  "call.propose": null,
  "call.read": null,
  "call.refused": null,
  "call.write": null,
  "clock.set_back": null,
  "config.apply": null,
  "credential.bind": null,
  "credential.reseal": null,
  "credential.revoke": "revocations",
  "credential.rotate": null,
  "credential.rotate_by_token": null,
  "credential.seal": null,
  "credential.test": null,
  "decision.carried": null,
  "decision.signed": null,
  "egress.add": null,
  "egress.approve": null,
  "egress.remove": "revocations",
  "freeze.drill": null,
  "freeze.lift": "freezes",
  "freeze.set": "freezes",
  "grant.create": null,
  "grant.revoke": "revocations",
  "grant.subject_token": null,
  "key.add": null,
  "key.revoke": "revocations",
  login: null,
  "login.offline": null,
  logout: null,
  "model.remove": null,
  "model.set": null,
  "oauth.exchange": null,
  "oauth.introspect": null,
  "oauth.revoke": null,
  "person.add": null,
  "person.logout": "revocations",
  "person.remove": "revocations",
  "person.roles": null,
  "plane.backup": null,
  "plane.founded": null,
  "plane.recover": "freezes",
  "plane.restored": "freezes",
  "policy.create": null,
  "policy.disable": "revocations",
  "policy.enable": null,
  "policy.narrowed": null,
  "policy.remove": null,
  "policy.trial": null,
  "proposal.created": "proposals",
  "proposal.rejected": null,
  receipt: null,
  "recovery.replace": null,
  "refusals.folded": null,
  "request.refused": null,
  "role.remove": null,
  "role.set": null,
  "scope.decision": null,
  "seal_key.retire": null,
  "seal_key.rotate": null,
  "session.end": null,
  "session.renew": null,
  "session.start": null,
  "setting.set": null,
  "signing_key.rotate": null,
  "skill.chat": null,
  "skill.publish": null,
  "skill.remove": null,
  "skill.writes_off": "revocations",
  "skill.writes_on": null,
  "token.create": null,
  "token.revoke": "revocations",
  "tool.continued": null,
  "tool.hidden": null,
  "tool.local": null,
  "tool.read": null,
  "tool.ungoverned": null,
  "tool.write": null,
  "transcript.remove": null,
  "transcript.start": null,
  "tunnel.closed": null,
  "tunnel.opened": null,
  "webhook.add": null,
  "webhook.remove": null,
  "webhook.stopped": null,
  "webhook.test": null,
  "webhook.undelivered": null,
  "workspace.create": null,
  "workspace.remove": null,
} as const satisfies Record<string, WebhookEvent | null>;

export type AuditEvent = keyof typeof AUDIT_EVENTS;

export const PLANE_CREATED = "plane.founded" satisfies AuditEvent;
export const PLANE_RECOVERED = "plane.recover" satisfies AuditEvent;
export const PLANE_RESTORED = "plane.restored" satisfies AuditEvent;

/** The entries that count as an agent's allowed calls. */
export const CALL_TYPES: Record<"reads" | "writes", AuditEvent[]> = {
  reads: ["call.read", "tool.read"],
  writes: ["call.write", "tool.write", "tool.local"],
};

export const auditEventsOf = (event: WebhookEvent): AuditEvent[] =>
  (Object.keys(AUDIT_EVENTS) as AuditEvent[]).filter((type) => AUDIT_EVENTS[type] === event);

/** Lower is more urgent, so that no number of requests from an agent delays the news of a freeze. */
export const urgencyOf = (type: AuditEvent): number =>
  WEBHOOK_EVENTS.indexOf(AUDIT_EVENTS[type] as WebhookEvent);
