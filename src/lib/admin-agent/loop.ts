import { Refusal } from "../base/errors.ts";
import { isObject, type JsonObject } from "../base/json-values.ts";
import { LIMITS } from "../base/limits.ts";
import { readJson } from "../enforce/mcp/json.ts";
import type { LoopMessage, Message, ToolCall } from "../protocol/api/admin-agent.ts";
import { callTool, isFatal, toolNamed } from "./call-tool.ts";
import { chat } from "./chat.ts";
import { toChatMessages } from "./history.ts";
import type { TurnCredentials } from "./manage-client.ts";
import type { ModelReply } from "./reply.ts";
import { loadSkill, type Tool } from "./skill.ts";

/** A `step` is one reply with the results of all its calls, so a transcript never holds half of one. */
export type LoopEvent = { text: string } | { tool: string } | { step: LoopMessage[] };

/** How several models write a call when their server does not parse it. */
const TOOL_MARKUP = /^\s*(<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>)/m;

function argumentsOf({ arguments: text }: ToolCall): JsonObject {
  const given = readJson(text.trim() || "{}");
  if (isObject(given)) return given;
  throw new Refusal("invalid_input", "The arguments are not one whole JSON object. Send the call again.");
}

async function runToolCall(
  turn: TurnCredentials,
  tools: Tool[],
  call: ToolCall,
  emit: (event: LoopEvent) => void,
) {
  try {
    const tool = toolNamed(tools, call.name);
    emit({ tool: tool.name });
    return await callTool(turn, tool, argumentsOf(call));
  } catch (error) {
    if (isFatal(error)) throw error;
    return `Refused (${(error as Refusal).code}): ${(error as Refusal).message}`;
  }
}

/** A server may say `stop` and still send calls, so only a reply that was cut short loses them. */
function replyProblem({ finishReason: finish, content }: ModelReply, calls: ToolCall[]): string | undefined {
  if (finish === "length")
    return "The model reached its token limit, so none of its last calls was made. Give it a larger context, or start a new conversation.";
  if (finish === "content_filter")
    return "The model's server held back the rest of the reply. Ask in other words.";
  if (calls.length > 0) return undefined;
  if (TOOL_MARKUP.test(content))
    return "The model wrote a tool call as text, which is never run. Check that its server has tool calling switched on.";
  return undefined;
}

/** Answers the last question of a transcript. */
export async function answerQuestion(
  turn: TurnCredentials,
  transcript: Message[],
  emit: (event: LoopEvent) => void,
): Promise<void> {
  const tools = await loadSkill(turn);
  const messages = [...transcript];
  for (let [steps, callCount] = [0, 0]; steps < LIMITS.stepsPerQuestion; steps += 1) {
    const reply = await chat(turn, toChatMessages(messages), tools, (text) => text && emit({ text }));
    const { content, reasoning } = reply;
    const calls = reply.calls();
    const problem = replyProblem(reply, calls);
    if (problem !== undefined || calls.length === 0) {
      if (content.trim() !== "") emit({ step: [{ role: "assistant", content, calls: [] }] });
      else if (problem === undefined && steps === 0)
        throw new Refusal(
          "upstream_failed",
          "The model's reply was empty. Ask again, or check `outturn model show`.",
        );
      if (problem !== undefined) throw new Refusal("upstream_failed", problem);
      return;
    }
    callCount += calls.length;
    if (callCount > LIMITS.callsPerQuestion) break;

    const step: LoopMessage[] = [
      { role: "assistant", content, calls, ...(Object.keys(reasoning).length > 0 && { reasoning }) },
    ];
    for (const call of calls)
      step.push({ role: "tool", call: call.id, content: await runToolCall(turn, tools, call, emit) });
    messages.push(...step);
    emit({ step });
  }
  throw new Refusal(
    "too_many",
    `The model passed the limit of ${LIMITS.stepsPerQuestion} replies or ${LIMITS.callsPerQuestion} calls for one question, ` +
      "and was stopped. Ask for less at a time.",
  );
}
