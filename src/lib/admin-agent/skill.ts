import { isObject, type JsonObject, listOf, objectIn, textOf } from "../base/json-values.ts";
import { MANAGE_PREFIX } from "../protocol/model/names.ts";
import { operationsOf } from "../skills/import/openapi-operations.ts";
import { callManage, type TurnCredentials } from "./manage-client.ts";

const DOCUMENT_PATH = `${MANAGE_PREFIX}openapi.json`;

/** One operation of the admin agent's skill, in the form that a model calls it. */
export interface Tool {
  name: string;
  /** Its page, as `skills import openapi` writes it. */
  description: string;
  /** Path, query and body together. */
  parameters: JsonObject;
  isRead: boolean;
  path: string;
  inQuery: string[];
}

/**
 * Shapes only: the page has the descriptions, and the plane checks the rest. Local servers compile a
 * schema to a grammar, and fail on patterns and large bounds.
 */
function shapeOf(value: unknown): JsonObject {
  const { type, required, properties, items, additionalProperties, ...rest } = objectIn(value);
  const choices = "const" in rest ? [rest.const] : rest.enum;
  const alternatives = rest.anyOf ?? rest.oneOf;
  return {
    type,
    enum: choices,
    required,
    anyOf: alternatives && listOf(alternatives).map(shapeOf),
    items: type === "array" ? shapeOf(items) : undefined,
    properties: properties && shapesOf(Object.entries(objectIn(properties))),
    additionalProperties: isObject(additionalProperties) ? shapeOf(additionalProperties) : undefined,
  };
}

const shapesOf = (members: [string, unknown][]): JsonObject =>
  Object.fromEntries(members.map(([name, schema]) => [name, shapeOf(schema)]));

/** The skill comes from the plane's own document each time, so a new route is a new tool. */
export async function loadSkill(turn: TurnCredentials): Promise<Tool[]> {
  return operationsOf(await callManage(turn, DOCUMENT_PATH))
    .filter(({ path }) => path !== DOCUMENT_PATH)
    .map(({ draft, path, operation }) => {
      const given = listOf(operation.parameters).map(objectIn);
      const body = objectIn(
        objectIn(objectIn(objectIn(operation.requestBody).content)["application/json"]).schema,
      );
      const namesOf = (some: JsonObject[]) => some.map(({ name }) => textOf(name));
      return {
        name: draft.name.replace("_manage_", "_"),
        description: draft.prose,
        parameters: {
          type: "object",
          properties: shapesOf([
            ...given.map(({ name, schema }): [string, unknown] => [textOf(name), schema]),
            ...Object.entries(objectIn(body.properties)),
          ]),
          required: [...namesOf(given.filter(({ required }) => required)), ...listOf(body.required)],
        },
        isRead: draft.isRead,
        path,
        inQuery: namesOf(given.filter((parameter) => parameter.in === "query")),
      };
    });
}
