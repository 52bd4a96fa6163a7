import type { KeyObject } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Role } from "../files/plane-config.ts";
import type { DamageCheck } from "../store/damage.ts";
import type { Store } from "../store/store.ts";
import type { FreezeRow } from "../store/tables/signing.ts";
import type { Tx } from "../store/transaction.ts";
import type { Claims, TokenSigner } from "./auth/token-signer.ts";
import type { FairShares } from "./routing/fair-shares.ts";
import type { Lookout } from "./routing/lookout.ts";
import type { RefusalLog } from "./routing/refusal-log.ts";
import type { Route } from "./routing/route.ts";
import type { Kind } from "./signing/kind.ts";

/** What a feature adds to the plane. */
export interface Feature {
  routes: Route[];
  kinds?: Kind[];
  /** Revokes whatever this feature has issued to the agents that the freeze covers. */
  onFreeze?(tx: Tx, freeze: FreezeRow): Promise<void>;
  /** A skill has a new version, or was removed. */
  onSkillReplaced?(tx: Tx, workspaceId: string, name: string): Promise<void>;
  /** What this feature still holds in a workspace that someone wants to remove, such as "2 skills". */
  describeRemaining?(tx: Tx, workspaceId: string): Promise<string | undefined>;
}

export interface Port {
  open: number;
  max: number;
  isUsedUp: boolean;
  /** Notes that a request came with a token of this plane, so that its connection is kept before others. */
  identify(request: IncomingMessage, claims: Claims, response?: ServerResponse): void;
}

/** Tells the log and the metrics that a limit has refused, delayed or cut something. */
export type OnLimit = (limit: string, caller?: Claims) => void;

export interface Plane {
  store: Store;
  damage: DamageCheck;
  refusals: RefusalLog;
  shares: FairShares;
  lookout: Lookout;
  limits: { note: OnLimit; totals: Map<string, number> };
  /** The connections to each port that this instance serves. */
  ports: Partial<Record<Role, Port>>;
  identity: { privateKey: KeyObject; publicKey: string; fingerprint: string };
  tokens: TokenSigner;
  url: string;
  gatewayUrl: string;
  features: Feature[];
  /** Aborts when this instance starts to shut down. */
  closing: AbortSignal;
}
