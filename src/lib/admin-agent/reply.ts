import { randomBytes } from "node:crypto";
import { type JsonObject, listOf, objectIn, textOf } from "../base/json-values.ts";
import { writeJson } from "../enforce/mcp/json.ts";
import type { ToolCall } from "../protocol/api/admin-agent.ts";
import {
  callSignature,
  type Reasoning,
  type ReasoningDetail,
  reasoningDetail,
} from "../protocol/model/reasoning.ts";
import { tryParseJson } from "./manage-client.ts";

/** Nine letters and digits, which is all that some models' templates take. */
const newId = (): string => randomBytes(5).toString("hex").slice(1);

/** Assembles a model's reply from streamed chunks, allowing for the quirks of real servers. */
export class ModelReply {
  content = "";
  finishReason: string | undefined;
  /** Never shown. It goes back to the server with the calls that it led to. */
  readonly reasoning: Reasoning = {};
  readonly #calls: ToolCall[] = [];
  readonly #callsByIndex = new Map<unknown, ToolCall>();

  /** Takes a streamed chunk or a whole reply, and gives the text that it adds. */
  add(chunk: JsonObject): string {
    const choice = objectIn(listOf(chunk.choices)[0]);
    const { content, tool_calls, reasoning_content, reasoning_details } = objectIn(
      choice.delta ?? choice.message,
    );
    this.finishReason = textOf(choice.finish_reason) || this.finishReason;
    for (const piece of listOf(tool_calls)) this.#addToCall(objectIn(piece));
    if (typeof reasoning_content === "string")
      this.reasoning.reasoning_content = (this.reasoning.reasoning_content ?? "") + reasoning_content;
    for (const piece of listOf(reasoning_details)) this.#addDetail(reasoningDetail.safeParse(piece).data);
    const text = Array.isArray(content)
      ? content.map((part) => textOf(objectIn(part).text)).join("")
      : textOf(content);
    this.content += text;
    return text;
  }

  /** Each with an id of its own, by which its result is sent back. */
  calls(): ToolCall[] {
    const taken = new Set([""]);
    return this.#calls.map((call) => {
      const id = taken.has(call.id) ? newId() : call.id;
      taken.add(id);
      return { ...call, id };
    });
  }

  #addToCall(piece: JsonObject): void {
    const { name: named, arguments: given } = objectIn(piece.function);
    const [id, name] = [textOf(piece.id), textOf(named)];
    const more =
      typeof given === "string" ? given : given === undefined || given === null ? "" : writeJson(given);
    let call = this.#callsByIndex.get(piece.index);
    // Parallel calls may all come at one index, told apart by their ids or by nothing but a fresh start.
    const hasOtherId = id !== "" && call?.id !== "" && id !== call?.id;
    const startsNewCall = name !== "" && more.startsWith("{") && call && isWholeObject(call.arguments);
    if (!call || hasOtherId || startsNewCall || (name !== "" && call.name !== "" && name !== call.name)) {
      call = { id, name, arguments: "" };
      this.#calls.push(call);
      this.#callsByIndex.set(piece.index, call);
    }
    call.id ||= id;
    call.name ||= name;
    call.arguments += more;
    const signature = callSignature.safeParse(piece.extra_content).data;
    if (signature?.google ?? signature?.vertex) call.extra_content = signature;
  }

  /** A block of text comes in pieces, and its signature holds only for the whole. */
  #addDetail(piece: ReasoningDetail | undefined): void {
    if (!piece) return;
    this.reasoning.reasoning_details ??= [];
    const last = this.reasoning.reasoning_details.at(-1);
    if (last?.type !== piece.type || last.index !== piece.index || piece.type === "reasoning.encrypted") {
      this.reasoning.reasoning_details.push(piece);
      return;
    }
    for (const key of ["text", "summary"] as const)
      if (piece[key]) last[key] = (last[key] ?? "") + piece[key];
    for (const key of ["signature", "id", "format"] as const) if (piece[key]) last[key] = piece[key];
  }
}

export const isWholeObject = (text: string): boolean =>
  /^\s*\{/.test(text) && tryParseJson(text) !== undefined;
