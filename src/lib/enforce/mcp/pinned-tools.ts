import { LRUCache } from "lru-cache";
import { sha256Hex } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import { quoteName } from "../../base/exact-json.ts";
import { isObject, type JsonObject, objectIn, textOf } from "../../base/json-values.ts";
import { MINUTE } from "../../base/time.ts";
import { note } from "../../terminal/terminal.ts";
import type { AllowedCall, ToolCallToCheck, ToolGate, WaitOptions } from "../tool-gate.ts";
import { type InternalRequests, identifyTool } from "./internal-requests.ts";
import { writeJson } from "./json.ts";
import { type Message, refuseUnknownKeys } from "./messages.ts";

const CALL_MEMBERS = ["name", "arguments", "_meta", "task", "inputResponses", "requestState"];

/** No definition has this hash, so the plane refuses the call and records it. */
const UNLISTED_HASH = "0".repeat(64);

const continuationOf = ({ name, arguments: given }: JsonObject, state: unknown): string =>
  sha256Hex(writeJson([name, given ?? {}, state]));

export interface ResultRules extends AllowedCall {
  outputSchema?: JsonObject | undefined;
}

/** Filters a server's tools by its skill, and has the plane authorize each call. */
export class PinnedTools {
  readonly #skill: string;
  readonly #internal: InternalRequests;
  readonly #gate: ToolGate;
  readonly #awaitingInput = new LRUCache<string, true>({ max: 1000, ttl: 15 * MINUTE });
  readonly #hashes = new WeakMap<object, string | undefined>();

  constructor(skill: string, internal: InternalRequests, gate: ToolGate) {
    this.#skill = skill;
    this.#internal = internal;
    this.#gate = gate;
  }

  /** A page of `tools/list`, without the tools whose current definition the skill does not pin. */
  async filterPage(page: JsonObject): Promise<JsonObject> {
    const all: unknown[] = Array.isArray(page.tools) ? page.tools : [];
    const known = all.flatMap((definition) => {
      const identity = identifyTool(this.#skill, JSON.parse(writeJson(definition)));
      return identity ? { definition, identity } : [];
    });
    const pinned = await this.#gate.pinned(
      this.#skill,
      known.map(({ identity }) => identity),
    );
    const tools = new Set(known.filter((_, index) => pinned[index]).map(({ definition }) => definition));
    const hidden = all
      .filter((tool) => !tools.has(tool))
      .map((tool) => quoteName(textOf(objectIn(tool).name)));
    if (hidden.length > 0) {
      note(
        `Hidden (tool_changed), as skill ${this.#skill} does not list them as they are: ${hidden.slice(0, 20).join(", ")}. ` +
          "To accept them, run `outturn skills import mcp` and `outturn skills publish`.",
      );
    }
    return { ...page, tools: [...tools] };
  }

  /** Resolves if the call may be sent to the server now, to how its result must be treated. */
  async authorize({ params = {} }: Message, wait: WaitOptions): Promise<ResultRules> {
    const call = this.#read(params);
    let definition: JsonObject | undefined;
    // The plane is asked after the listing, so that a freeze during a slow one still stops the call.
    const { redact } = await this.#gate.authorize(async () => {
      definition = await this.#currentDefinition(params);
      const hash = (definition && this.#hashOf(definition)) ?? UNLISTED_HASH;
      return { ...call, pin: { skill: this.#skill, hash } };
    }, wait);
    return { redact, outputSchema: isObject(definition?.outputSchema) ? definition.outputSchema : undefined };
  }

  #read(params: JsonObject): ToolCallToCheck {
    refuseUnknownKeys(params, CALL_MEMBERS);
    const { name, arguments: given, inputResponses, requestState } = params;
    if (typeof name !== "string" || !isObject(given ?? {}))
      throw new Refusal("invalid_input", "A call has name, a string, and arguments, an object.");
    const continues = inputResponses !== undefined || requestState !== undefined;
    if (continues && !this.#awaitingInput.delete(continuationOf(params, requestState)))
      throw new Refusal("invalid_input", "The server asked for no input to that call. Start the call again.");
    return {
      tool: `mcp__${this.#skill}__${name}`,
      arguments: writeJson(given ?? {}),
      via: "proxy",
      continues,
    };
  }

  /** The tools are listed again each time, since a server need not say that one has changed. */
  async #currentDefinition({ name, _meta }: JsonObject): Promise<JsonObject | undefined> {
    const { progressToken: _token, ...meta } = objectIn(_meta);
    const listed = await this.#internal.listTools(Object.keys(meta).length > 0 ? meta : undefined);
    const named = listed.filter((tool) => objectIn(tool).name === name);
    return named.length === 1 ? objectIn(named[0]) : undefined;
  }

  #hashOf(definition: object): string | undefined {
    if (!this.#hashes.has(definition))
      this.#hashes.set(definition, identifyTool(this.#skill, definition)?.hash);
    return this.#hashes.get(definition);
  }

  /** If the server asks for input, the call may be repeated once with that input, under the same approval. */
  noteResult({ params = {} }: Message, result: JsonObject): void {
    if (result.resultType === "input_required")
      this.#awaitingInput.set(continuationOf(params, result.requestState), true);
  }
}
