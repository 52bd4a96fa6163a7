import type { Operator } from "../../framework/operator.ts";
import { requirePins } from "../../signing/sign-subject.ts";

/** The keys that the plane takes as this person's. */
export async function ownKeys(operator: Operator) {
  const api = await operator.api();
  return (await api.call("GET /v1/people/{name}", { params: { name: requirePins(operator).person } })).keys;
}
