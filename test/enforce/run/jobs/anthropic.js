import { writeFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";

const client = new Anthropic({ baseURL: process.argv[2], apiKey: process.env.API_KEY, maxRetries: 0 });
const ask = (messages) =>
  client.messages.stream({ model: "sample", max_tokens: 99, messages }).finalMessage();
const question = { role: "user", content: "Write the test settings." };
const { role, content } = await ask([question]);
console.log(JSON.stringify(content));
writeFileSync("settings.yml", content[1].input.content);
// The next turn sends the reply back, and the provider checks its thinking block.
await ask([question, { role, content }]);
