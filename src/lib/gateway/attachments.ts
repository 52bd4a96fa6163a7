import { LRUCache } from "lru-cache";
import { Refusal } from "../base/errors.ts";
import { CREDENTIAL_LABEL } from "../crypto/seal.ts";
import type { Outbound } from "../net/outbound.ts";
import { bindingOf } from "../plane/features/credentials/credentials.ts";
import type { EgressRoute } from "../plane/features/egress/route.ts";
import { type Binding, bindsWorkspace, requireBoundHost } from "../protocol/formats/binding.ts";
import { Redactor } from "../redact/redactor.ts";
import type { CredentialRow } from "../store/tables/credentials.ts";
import { basicAuthOf, fetchAccessToken } from "./access-token.ts";
import type { SealKeyring } from "./seal-keyring.ts";

/** A credential whose seal has been opened, which proves that its binding was not edited. */
interface OpenedCredential {
  row: CredentialRow;
  binding: Binding;
}

/** The credential headers to add to a call, and the redactor that keeps them out of the reply. */
export interface Attachment {
  headers: Record<string, string>;
  redactor: Redactor;
  credentials: OpenedCredential[];
  renewAt: number;
  /** An access token that the host turns down is renewed at once, but not before this. */
  renewNotBefore?: number;
  /** When its use was last stored. */
  lastUseStoredAt?: number;
}

const NEVER = Number.POSITIVE_INFINITY;

/** The least time between renewals after a 401, so that an agent cannot flood the token URL. */
const RENEWAL_PAUSE_MS = 10_000;

export const NOTHING_ATTACHED: Attachment = {
  headers: {},
  redactor: new Redactor(),
  credentials: [],
  renewAt: NEVER,
};

const sealInvalid = (row: CredentialRow, why: string) =>
  new Refusal("seal_invalid", `Credential ${row.name} ${why}. A person must seal it again.`);

/** Keyed by the seals themselves, so nothing here serves a credential that was rotated or edited. */
const keyOf = ({ credentials, oauthScope, destination }: EgressRoute): string =>
  JSON.stringify([
    credentials.map((row) => [row.id, row.binding, row.sealed]),
    oauthScope,
    destination.internal,
  ]);

/** Opened credentials. Whether one may be used is decided afresh for each call, before this is asked. */
export class Attachments {
  readonly #keyring: SealKeyring;
  readonly #outbound: Outbound;
  // The time limit is for secrets that nobody uses any more, such as revoked ones.
  readonly #cache = new LRUCache<string, Attachment>({ max: 2000, ttl: 3_600_000, ttlAutopurge: true });
  readonly #opening = new Map<string, Promise<Attachment>>();
  readonly #keys = new WeakMap<EgressRoute, string>();

  constructor(keyring: SealKeyring, outbound: Outbound) {
    this.#keyring = keyring;
    this.#outbound = outbound;
  }

  /** The attachment, if it is cached and still valid. `opened` is one that `open` has just given for this call. */
  cached(route: EgressRoute, opened?: [EgressRoute, Attachment]): Attachment | undefined {
    if (route.credentials.length === 0) return NOTHING_ATTACHED;
    const key = this.#keyOf(route);
    const wasOpenedForThisCall = opened !== undefined && this.#keyOf(opened[0]) === key;
    const attachment = wasOpenedForThisCall ? opened[1] : this.#cache.get(key);
    if (!attachment || (!wasOpenedForThisCall && Date.now() >= attachment.renewAt)) return undefined;
    requireBound(attachment.credentials, route);
    return attachment;
  }

  /** Calls that need the same credential at once share one opening, and one request for a token. */
  async open(route: EgressRoute): Promise<Attachment> {
    const key = this.#keyOf(route);
    const known = this.#cache.get(key);
    let opening = known && Date.now() < known.renewAt ? Promise.resolve(known) : this.#opening.get(key);
    if (!opening) {
      opening = this.#build(route, known)
        .then((attachment) => {
          this.#cache.set(key, attachment);
          return attachment;
        })
        .finally(() => this.#opening.delete(key));
      this.#opening.set(key, opening);
    }
    const attachment = await opening;
    requireBound(attachment.credentials, route);
    return attachment;
  }

  /** Refuses as a call would if the seal is not sound. Nothing is sent or kept. */
  async verify(row: CredentialRow, workspaceId: string): Promise<void> {
    requireOwn(await this.#unseal(row), workspaceId);
  }

  /** The host turned an access token down, so the next call gets a new one. */
  noteRejected(attachment: Attachment): void {
    if (attachment.renewAt !== NEVER)
      attachment.renewAt = Math.min(attachment.renewAt, attachment.renewNotBefore ?? 0);
  }

  #keyOf(route: EgressRoute): string {
    if (!this.#keys.has(route)) this.#keys.set(route, keyOf(route));
    return this.#keys.get(route) as string;
  }

  async #build(route: EgressRoute, earlier: Attachment | undefined): Promise<Attachment> {
    const opened = await Promise.all(route.credentials.map((row) => this.#unseal(row)));
    const credentials = opened.map(({ row, binding }) => ({ row, binding }));
    requireBound(credentials, route);
    const [first, second] = opened;
    if (!first) return NOTHING_ATTACHED;
    if (first.binding.kind === "static" && !second) {
      const headers = { [first.binding.header]: first.secret };
      return { headers, redactor: new Redactor([first.secret]), credentials, renewAt: NEVER };
    }
    if (
      first.binding.kind !== "client_id" ||
      second?.binding.kind !== "client_secret" ||
      first.binding.token_url !== second.binding.token_url
    ) {
      throw sealInvalid(first.row, "is not part of one OAuth client");
    }
    const client = {
      tokenUrl: second.binding.token_url,
      id: first.secret,
      secret: second.secret,
      scope: route.oauthScope,
      internal: route.destination.internal,
    };
    const { value, renewAt } = await fetchAccessToken(this.#outbound, client);
    // The token before this one may still be good, and a host may still repeat it.
    const redactor = new Redactor([
      value,
      client.secret,
      basicAuthOf(client),
      ...Object.values(earlier?.headers ?? {}),
    ]);
    const renewNotBefore = earlier ? Date.now() + RENEWAL_PAUSE_MS : 0;
    return {
      headers: { authorization: value },
      redactor,
      credentials,
      renewAt,
      renewNotBefore,
    };
  }

  async #unseal(row: CredentialRow) {
    const [bound, sealed] = [Buffer.from(row.binding, "base64"), Buffer.from(row.sealed ?? "", "base64")];
    const secret = await this.#keyring.open(row.key_id, CREDENTIAL_LABEL, bound, sealed);
    const binding = bindingOf(row);
    if (binding.kind === "static" && /[^ -~]|^ | $/.test(secret))
      throw sealInvalid(row, "does not fit in a header");
    return { row, binding, secret };
  }
}

function requireOwn({ row, binding }: OpenedCredential, workspaceId: string): void {
  if (binding.credential !== row.id) throw sealInvalid(row, "holds the seal of another credential");
  if (!bindsWorkspace(binding, workspaceId)) throw sealInvalid(row, "was sealed for another workspace");
}

function requireBound(credentials: OpenedCredential[], { workspaceId, destination }: EgressRoute): void {
  for (const credential of credentials) {
    requireOwn(credential, workspaceId);
    requireBoundHost(credential.binding, credential.row.name, destination.host);
  }
}
