import { whyNoSandbox } from "../enforce/sandbox/check.ts";
import type { LeasedTurn } from "../protocol/api/sessions.ts";
import { shortId } from "../protocol/model/names.ts";
import type { Stage } from "./stage.ts";

const TITLE = "An agent works in a sandbox";

export async function sandboxedWork(stage: Stage, agent: string): Promise<void> {
  const problem = await whyNoSandbox();
  if (problem) return stage.step(TITLE, `This step is left out. ${problem}`);
  stage.step(
    TITLE,
    "It changes its own folder with no card. The keys beside that folder are not there for it.",
  );
  stage.write("project/notes.txt", "A week of work.\n");
  const script = "rm notes.txt; cat ../ops/plane/seal.key";
  await stage.run("ops", ["run", "--agent", agent, "--", "sh", "-c", script], {
    cwd: "project",
    exit: 1,
    input: "",
  });

  stage.step("A person undoes its work", "A snapshot was kept outside the sandbox.");
  const { items } = await stage.query<{ items: LeasedTurn[] }>("ops", ["sessions", "list", "--limit", "1"]);
  for (const { id } of items) await stage.run("ops", ["sessions", "undo", shortId(id)]);
}
