import type { Refusal } from "../../base/errors.ts";
import type { Authority } from "../../protocol/model/authorities.ts";
import type { Effect, KindSpec, Requirement } from "../../protocol/model/effect.ts";
import type { FileDiff, SafetyNote } from "../../protocol/model/safety.ts";
import type { SubjectRow } from "../../store/tables/signing.ts";
import type { Reader, Tx } from "../../store/transaction.ts";
import type { Plane } from "../plane.ts";
import type { Person, Workspace } from "../state/directory.ts";

/** Where a request was made, and by whom. It is the same each time the effect is derived. */
export interface ChangeContext {
  plane: Plane;
  workspace: Workspace;
  origin: Effect["origin"];
}

/** The part of an effect that its kind derives. It must depend on the request and the state alone, never on the time. */
export interface Derived<Replaces = unknown, Becomes = unknown> {
  replaces?: Replaces;
  becomes?: Becomes;
  safety?: SafetyNote[];
  diff?: FileDiff[];
  /**
   * Who must sign: any one of these lists, met in full. A list's first requirement applies to the proposer.
   * By default it is one holder of the kind's authority.
   */
  signers?: Requirement[][];
  /** It changes the whole plane and not one workspace. */
  planeWide?: boolean;
}

/** A person whose signature counts, and the key that made it. */
export interface Signer {
  person: Person;
  fingerprint: string;
  signed: string;
  signedAt: number;
  /** Lifting needs a security key and this is none, so the signature counts for all but the quorum. */
  isOutsideQuorum?: boolean;
}

export interface ApplyContext<Change = unknown, Replaces = unknown, Becomes = unknown> extends ChangeContext {
  subject: SubjectRow;
  effect: Effect<Change, Replaces, Becomes>;
  signers: Signer[];
  /** The signer whose signature completed it. */
  lastSigner: Signer;
}

/** The plane's implementation of one kind of signed change, such as adding an agent. */
export interface Kind<
  Request = unknown,
  Change = unknown,
  Replaces = unknown,
  Becomes = unknown,
  Result = unknown,
> {
  spec: KindSpec<unknown, Request, Change, Replaces, Becomes, Result>;
  /** Needed to propose it, and to sign it unless `derive` names other signers. */
  authority: Authority;
  /** The request is about the person who makes it, and needs no authority. */
  isSelfService?(request: Request, person: string): boolean;
  agentMayPropose?: boolean;
  /** Only its own feature opens it; `POST /v1/proposals` does not take it. */
  internal?: boolean;
  /** Its request may be larger than other API bodies, and `derive` holds it to a limit. */
  large?: boolean;
  /** Its result holds a token, so it is given only to the person who signed. */
  secretResult?: boolean;
  /** Refuses what cannot be done. `unchanged` means that there is nothing to ask for. */
  derive(
    tx: Tx,
    request: Request,
    asked: ChangeContext,
  ): Promise<Derived<Replaces, Becomes> | { unchanged: Result }>;
  /** The effect has just been derived again in this transaction, and enough people have signed it. */
  apply(tx: Tx, request: Request, applying: ApplyContext<Change, Replaces, Becomes>): Promise<Result>;
  /** Why this person or key cannot sign this subject, beyond the effect's `signers`. */
  refuseSigner?(
    reader: Reader,
    subject: SubjectRow,
    person: Person,
    fingerprint?: string,
  ): Promise<Refusal | undefined>;
  /** What its audit entry holds in place of the whole effect. The entry always has the effect's hash. */
  auditFields?(effect: Effect<Change, Replaces, Becomes>): object;
  /** The agent that its entries name, where a person asked and the change is about one. */
  agentNamedIn?(effect: Effect<Change, Replaces, Becomes>): string;
  /** What the card shows apart from the effect, because it changes over time. */
  context?(reader: Reader, subject: SubjectRow, effect: Effect<Change, Replaces, Becomes>): Promise<object>;
  /** More context, which takes too long to work out under the lock. */
  history?(reader: Reader, workspaceId: string, effect: Effect<Change, Replaces, Becomes>): Promise<object>;
}

export const implementKind = <Request, Change, Replaces, Becomes, Result>(
  spec: KindSpec<unknown, Request, Change, Replaces, Becomes, Result>,
  rules: Omit<
    Kind<NoInfer<Request>, NoInfer<Change>, NoInfer<Replaces>, NoInfer<Becomes>, NoInfer<Result>>,
    "spec"
  >,
): Kind<Request, Change, Replaces, Becomes, Result> => ({ spec, ...rules });

export const findKind = (plane: Plane, name: string): Kind | undefined =>
  plane.features.flatMap((feature) => feature.kinds ?? []).find(({ spec }) => spec.kind === name);

export const oneSignerWith = (...holding: Authority[]): Requirement => ({ count: 1, holding });

export const quorumOfLifters = (count: number): Requirement => ({ count, holding: ["freezes:lift"] });
