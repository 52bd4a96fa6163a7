import type { Message } from "../protocol/api/admin-agent.ts";
import { GUIDE } from "./guide.ts";
import { isWholeObject } from "./reply.ts";

/**
 * Tool results of earlier questions are kept up to this many characters. The model can fetch the rest
 * again.
 */
const MAX_OLD_RESULTS_LENGTH = 20_000;

function withoutOldResults(transcript: Message[]): Message[] {
  const lastQuestion = transcript.findLastIndex(({ role }) => role === "user");
  const kept = [...transcript];
  for (let [index, size] = [lastQuestion, 0]; index >= 0; index -= 1) {
    const message = kept[index];
    if (message?.role !== "tool") continue;
    size += message.content.length;
    if (size > MAX_OLD_RESULTS_LENGTH)
      kept[index] = { ...message, content: "[Left out. Call again if you need it.]" };
  }
  return kept;
}

/** Converts a transcript to chat messages. Many chat templates require the user and assistant to alternate. */
export function toChatMessages(transcript: Message[]): object[] {
  const chat: { role: string; content: string; [more: string]: unknown }[] = [
    { role: "system", content: GUIDE },
  ];
  for (const message of withoutOldResults(transcript)) {
    const { role, content } = message;
    const last = chat.at(-1);
    if (role === "tool") chat.push({ role, tool_call_id: message.call, content });
    else if (role === "assistant") {
      // A server that parses its history fails for good on arguments that were once malformed.
      const calls = message.calls.map(({ id, name, arguments: given, extra_content }) => ({
        id,
        ...(extra_content && { extra_content }),
        type: "function",
        function: {
          name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "_",
          arguments: isWholeObject(given) ? given : "{}",
        },
      }));
      chat.push({ role, content, ...message.reasoning, ...(calls.length > 0 && { tool_calls: calls }) });
    } else {
      const text = role === "note" ? `[Outturn: ${content}]` : content;
      if (last?.role === "tool") chat.push({ role: "assistant", content: "[Interrupted.]" });
      if (last?.role === "user") last.content += `\n\n${text}`;
      else chat.push({ role: "user", content: text });
    }
  }
  return chat;
}
