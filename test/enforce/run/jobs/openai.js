import { writeFileSync } from "node:fs";
import OpenAI from "openai";

const client = new OpenAI({ baseURL: `${process.argv[2]}/v1`, apiKey: process.env.API_KEY, maxRetries: 0 });
const messages = [{ role: "user", content: "Write the test settings." }];
const reply = await client.chat.completions.stream({ model: "sample", messages }).finalMessage();
console.log(JSON.stringify(reply));
writeFileSync("settings.yml", JSON.parse(reply.tool_calls[0].function.arguments).content);
// The next turn sends the reply back.
await client.chat.completions.stream({ model: "sample", messages: [...messages, reply] }).done();
