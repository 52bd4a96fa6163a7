import { describeScope } from "../../protocol/model/names.ts";
import type { Operator } from "../framework/operator.ts";
import { givenOrPicked } from "../framework/pick.ts";

export const pickProposal = (operator: Operator, given: string | undefined): Promise<string> =>
  givenOrPicked(
    given,
    "proposal",
    async () => (await operator.api()).call("GET /v1/proposals"),
    ({ title }) => title,
  );

export const pickFreeze = (operator: Operator, given: string | undefined): Promise<string> =>
  givenOrPicked(
    given,
    "freeze",
    async () => (await operator.api()).call("GET /v1/freezes", { query: { state: "active" } }),
    describeScope,
  );

export const pickSession = (operator: Operator, given: string | undefined): Promise<string> =>
  givenOrPicked(
    given,
    "session",
    async () => (await operator.api()).call("GET /v1/sessions"),
    ({ agent, state }) => `${agent} (${state})`,
  );

export const pickTranscript = (operator: Operator, given: string | undefined): Promise<string> =>
  givenOrPicked(
    given,
    "transcript",
    async () => (await operator.api()).call("GET /v1/transcripts"),
    ({ title }) => title,
  );
