import { adminAgentApi } from "../../../protocol/api/admin-agent.ts";
import { page } from "../../../store/lookup.ts";
import type { Feature } from "../../plane.ts";
import { workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { inState, subjectsVisibleTo, summarizeSubject } from "../../signing/subject-views.ts";
import { sessionFor } from "../sessions/sessions.ts";
import { modelKinds, viewModel } from "./model.ts";
import { findModel } from "./model-route.ts";
import {
  addMessages,
  messagesOf,
  removeTranscript,
  startTranscript,
  summarizeTranscript,
  transcriptFor,
  transcriptsOf,
} from "./transcripts.ts";

const { reads, writes } = routesOf(adminAgentApi);

export const adminAgent: Feature = {
  kinds: modelKinds,

  routes: [
    reads("GET /v1/model", workspaceReaders, async (reader, { caller }) => {
      const row = await findModel(reader, caller.workspace.id);
      return { model: row ? await viewModel(reader, row) : null };
    }),

    reads("GET /v1/sessions/{id}/proposals", workspaceReaders, async (reader, { caller, params }) => {
      const session = await sessionFor(reader, caller, params.id);
      const waiting = await inState(subjectsVisibleTo(reader, caller, ["confirm"]), "pending", reader.now)
        .where("session_id", "=", session.id)
        .orderBy("id")
        .execute();
      return { items: await Promise.all(waiting.map((subject) => summarizeSubject(reader, subject))) };
    }),

    reads("GET /v1/transcripts", workspaceReaders, (reader, { caller, query }) =>
      page(transcriptsOf(reader, caller), ["id", "desc"], query, summarizeTranscript),
    ),

    writes("POST /v1/transcripts", workspaceReaders, async (tx, { caller, body }) =>
      summarizeTranscript(await startTranscript(tx, caller, body.messages)),
    ),

    reads("GET /v1/transcripts/{id}", workspaceReaders, async (reader, { caller, params }) => {
      const row = await transcriptFor(reader, caller, params.id);
      return { ...summarizeTranscript(row), messages: await messagesOf(reader, row) };
    }),

    writes("POST /v1/transcripts/{id}/messages", workspaceReaders, async (tx, { caller, params, body }) =>
      summarizeTranscript(await addMessages(tx, await transcriptFor(tx, caller, params.id), body.messages)),
    ),

    writes("POST /v1/transcripts/{id}/remove", workspaceReaders, async (tx, { caller, params }) => {
      const row = await transcriptFor(tx, caller, params.id);
      await removeTranscript(tx, row, caller);
      return summarizeTranscript(row);
    }),
  ],
};
