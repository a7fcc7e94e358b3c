// The Node client's Zod helpers against a running server. Usage: node zod.js BASE_URL MODEL
import assert from "node:assert/strict";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const [baseURL, model] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey: "unused", maxRetries: 0 });
const Person = z.object({ name: z.string(), age: z.number().int(), occupation: z.string().nullable() });
const input = "Extract the person: John Doe, 30 years old, engineer.";
const messages = [{ role: "user", content: input }];
const chat = { model, temperature: 0, messages, response_format: zodResponseFormat(Person, "person") };
const response = { model, temperature: 0, input, text: { format: zodTextFormat(Person, "person") } };

for (const person of [
  (await client.chat.completions.parse(chat)).choices[0].message.parsed,
  (await client.chat.completions.stream(chat).finalChatCompletion()).choices[0].message.parsed,
  (await client.responses.parse(response)).output_parsed,
  (await client.responses.stream(response).finalResponse()).output_parsed,
]) {
  assert.deepEqual([person.name, person.age], ["John Doe", 30]);
}
