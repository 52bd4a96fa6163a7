import { Flags } from "@oclif/core";
import { LIMITS } from "../../base/limits.ts";
import { type ClientJwk, readClientKey } from "../../crypto/client-key.ts";
import { readUserText } from "../../files/user-files.ts";
import type { GrantView } from "../../protocol/kinds/delegation.ts";
import { shortId } from "../../protocol/model/names.ts";
import { relativeTime } from "../../terminal/layout.ts";
import type { Columns } from "../../terminal/table.ts";
import type { Operator } from "../framework/operator.ts";
import { givenOrPicked } from "../framework/pick.ts";

export const OWNER_FILTER_FLAGS = {
  agent: Flags.string({ description: "Only this agent's", helpValue: "NAME" }),
  person: Flags.string({ description: "Only this person's", helpValue: "NAME" }),
};

/** A private key is refused here, so that it never leaves this machine. */
export const readClientKeyFile = async (file: string): Promise<ClientJwk> =>
  readClientKey(await readUserText(file, LIMITS.secretBytes, "the client key's file"));

export const lastUse = ({ last_used_at }: GrantView): string =>
  last_used_at ? relativeTime(last_used_at) : "never";

export const grantColumns: Columns<GrantView> = {
  id: (grant) => shortId(grant.id),
  agent: (grant) => grant.agent,
  for: (grant) => grant.person,
  scopes: (grant) => grant.scopes,
  used: lastUse,
  expires: (grant) => (grant.state === "revoked" ? "revoked" : relativeTime(grant.expires_at)),
};

export const pickGrant = (operator: Operator, given: string | undefined): Promise<string> =>
  givenOrPicked(
    given,
    "grant",
    async () => (await operator.api()).call("GET /v1/grants"),
    ({ agent, person, scopes }) => `${agent} for ${person}: ${scopes.join(", ")}`,
  );
