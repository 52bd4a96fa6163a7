import * as z from "zod";
import packageJson from "../../../../package.json" with { type: "json" };
import { FORM_TYPE } from "../model/oauth.ts";
import type { Endpoint } from "./contract.ts";
import { oauthError } from "./oauth.ts";

interface Described {
  key: string;
  endpoint: Endpoint;
  audience: string | undefined;
}

const problem = z.looseObject({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  code: z.string(),
  detail: z.string(),
});

function content(type: string, schema: z.ZodType, io: "input" | "output") {
  const { $schema: _, ...described } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return { content: { [type]: { schema: described } } };
}

function parametersOf(path: string, query: z.ZodType | undefined) {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const { properties = {}, required = [] } = query
    ? z.toJSONSchema(query, { io: "input", unrepresentable: "any" })
    : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
  return [...inPath, ...inQuery];
}

/** `GET /v1/skills/{name}` is `get_skills_by_name`. */
const operationIdOf = (method: string, path: string): string =>
  `${method}${path.replace("/v1", "").replace(/\{(\w+)\}/g, "by_$1")}`.replace(/\W+/g, "_");

/** The OpenAPI document of some routes, from the schemas that validate them. */
export function openApiDocument(title: string, routes: Described[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const { key, endpoint, audience } of routes) {
    const [verb = "", path = ""] = key.split(" ");
    const method = verb.toLowerCase();
    paths[path] = {
      ...paths[path],
      [method]: {
        operationId: operationIdOf(method, path),
        summary: endpoint.summary,
        security: audience ? [{ bearer: [audience] }] : [],
        parameters: parametersOf(path, endpoint.query),
        ...(endpoint.body && {
          requestBody: content(
            endpoint.oauth === "form" ? FORM_TYPE : "application/json",
            endpoint.body,
            "input",
          ),
        }),
        responses: {
          [endpoint.status ?? 200]: {
            description: "Done",
            ...content(endpoint.stream ?? "application/json", endpoint.reply, "output"),
          },
          default: { $ref: `#/components/responses/${endpoint.oauth ? "oauthError" : "problem"}` },
        },
      },
    };
  }
  return {
    openapi: "3.1.0",
    info: { title, version: packageJson.version },
    paths,
    components: {
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer", description: "A token of the named audience" },
      },
      responses: {
        oauthError: { description: "Refused", ...content("application/json", oauthError, "output") },
        problem: { description: "Refused", ...content("application/problem+json", problem, "output") },
      },
    },
  };
}
