import { messageOf, Refusal } from "../../../base/errors.ts";
import { shellWord } from "../../../base/text.ts";
import { prepareSeal } from "../../../client/sealing.ts";
import type { PlannedCredential } from "../../../protocol/kinds/bindings.ts";
import { workspaceFlag } from "../../../protocol/model/names.ts";
import { inert } from "../../../terminal/safe-text.ts";
import { canPrompt } from "../../../terminal/terminal.ts";
import type { Operator } from "../../framework/operator.ts";
import { done } from "../../framework/outcome.ts";
import { readSecret } from "./read-secret.ts";
import { pinnedSealKey } from "./seal-target.ts";

function commandFor({ name, hosts, kind, token_url, ...form }: PlannedCredential, workspace: string): string {
  const use = kind === "static" ? form : { kind, "token-url": token_url };
  const flags = [...hosts.map((host) => ["host", host]), ...Object.entries(use)];
  const words = flags.flatMap(([flag, value]) => (value ? `--${flag} ${shellWord(value)}` : []));
  return `  outturn credentials seal ${name} ${words.join(" ")}${workspaceFlag(workspace)}`;
}

/** Asks for the secret of a binding that was just signed. With no terminal, it says how to seal it. */
export async function sealBinding(
  operator: Operator,
  signed: PlannedCredential[],
  workspace: { id: string; name: string },
) {
  const commands = signed.map((planned) => commandFor(planned, workspace.name));
  if (!canPrompt()) {
    const json = { sealed: [], seal_commands: commands.map((command) => command.trim()) };
    return {
      json,
      text: ["Now seal the secret, from standard input or --from-file:", ...commands.map(inert)],
    };
  }

  const sealed = [];
  const secrets = new Map<string, string>();
  try {
    const [api, pin] = [await operator.api(), await pinnedSealKey(operator, {})];
    for (const { token_url: tokenUrl, ...planned } of signed) {
      const seal = prepareSeal(pin, { ...planned, tokenUrl, workspaces: [workspace.id] });
      const secret = secrets.get(planned.kind) ?? (await readSecret(planned.name, {}));
      secrets.set(planned.kind, secret);
      sealed.push(await api.call("POST /v1/credentials", { body: await seal(secret) }));
    }
  } catch (error) {
    const next = ["The binding is confirmed. To seal its secret:", ...commands.slice(sealed.length)];
    throw new Refusal(
      error instanceof Refusal ? error.code : "failed",
      [messageOf(error), ...next].join("\n"),
    );
  }
  const text = signed.flatMap(({ name, hosts }) =>
    done(`Sealed ${name} for ${hosts.join(", ")}. Only the gateway can open it.`),
  );
  return { json: { sealed }, text };
}
