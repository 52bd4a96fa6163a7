// The loop's own process. It is handed a turn and a transcript, and has no terminal.

import { messageOf, Refusal } from "../base/errors.ts";
import type { Message } from "../protocol/api/admin-agent.ts";
import { answerQuestion, type LoopEvent } from "./loop.ts";
import type { TurnCredentials } from "./manage-client.ts";

export interface Task {
  turn: TurnCredentials;
  transcript: Message[];
}

export type ChildEvent = LoopEvent | { end: { code: string; message: string } | null };

const emit = (event: ChildEvent) => void process.send?.(event);

process.on("disconnect", () => process.exit());

process.once("message", ({ turn, transcript }: Task) =>
  answerQuestion(turn, transcript, emit).then(
    () => emit({ end: null }),
    (error) =>
      emit({ end: { code: error instanceof Refusal ? error.code : "failed", message: messageOf(error) } }),
  ),
);
