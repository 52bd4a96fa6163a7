import { upgradeFromTwoToThree } from "@scalar/openapi-upgrader/2.0-to-3.0";
import { messageOf, Refusal } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json-values.ts";
import { inert } from "../problems.ts";
import { versionOf } from "./openapi-document.ts";

/** Converts a Swagger 2 document. The converter follows no reference outside it. */
export function toOpenApi3(document: JsonObject): JsonObject {
  if (versionOf(document.swagger) !== "2.0") return document;
  try {
    // A skill names a host and no scheme, and each scheme would become a server of its own.
    return upgradeFromTwoToThree({ ...document, swagger: "2.0", schemes: ["https"] });
  } catch (error) {
    const cause = inert(messageOf(error), 200);
    throw new Refusal(
      "invalid_input",
      `The Swagger 2 document could not be converted (${cause}). Correct it.`,
    );
  }
}
