import type { AgentProgram } from "./agent-program.ts";
import { claudeCode } from "./claude-code/program.ts";
import { codex } from "./codex/program.ts";
import { gemini } from "./gemini/program.ts";
import { opencode } from "./opencode/program.ts";

export const AGENT_PROGRAMS: AgentProgram[] = [claudeCode, codex, gemini, opencode];
