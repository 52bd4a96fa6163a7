import type { Message } from "../../../protocol/api/admin-agent.ts";
import { hangingIndent } from "../../../terminal/layout.ts";
import { ModelText } from "../../../terminal/model-text.ts";
import { inert } from "../../../terminal/safe-text.ts";
import type { Surface } from "../../../terminal/terminal.ts";

export const PROMPT = "you   › ";

export const toolLine = (name: string, { paint }: Surface): string =>
  paint.dim(`      · ${name.replace(/\W/g, "_").slice(0, 64)}`);

function drawMessage(message: Message, surface: Surface): string[] {
  if (message.role === "tool") return [];
  if (message.role !== "assistant") {
    const lead = message.role === "user" ? PROMPT : "";
    return message.content.split("\n").flatMap((line) => hangingIndent(lead, inert(line), surface.width));
  }
  let drawn = "";
  const text = new ModelText(surface, (part) => (drawn += part));
  text.add(message.content);
  text.end();
  return [...drawn.split("\n").slice(0, -1), ...message.calls.map(({ name }) => toolLine(name, surface))];
}

export const drawMessages = (messages: Message[], surface: Surface): string[] =>
  messages.flatMap((message) => drawMessage(message, surface));
