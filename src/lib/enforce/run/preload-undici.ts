// Loaded by preload.ts, only for a program that uses undici 8 on a Node whose own undici is older.
import { Agent } from "undici";

export const createDispatcher = (options: Agent.Options): object => new Agent(options);
