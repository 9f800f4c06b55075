// Writes src/generated.ts from the OpenAPI document of the mnemeter that $PYTHON, or else python, imports.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";

const PRINT_DOCUMENT = `
import json
from mnemeter import Memory
from mnemeter.server.app import create_app
print(json.dumps(create_app(Memory(":memory:", embedder="none")).openapi()))`;

const api = JSON.parse(execFileSync(process.env.PYTHON ?? "python", ["-c", PRINT_DOCUMENT], { maxBuffer: 2 ** 26 }));
const { schemas } = api.components;

function typeOf({ $ref, type, items, anyOf, additionalProperties }) {
  if ($ref) return `Schemas["${$ref.split("/").pop()}"]`;
  if (anyOf) return anyOf.map(typeOf).join(" | ");
  if (items) return `Array<${typeOf(items)}>`;
  if (additionalProperties) return `Record<string, ${typeOf(additionalProperties)}>`;
  return type === "integer" ? "number" : (type ?? "unknown");
}

function method({ operationId: verb, description, requestBody, responses }) {
  const name = verb.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const request = requestBody.content["application/json"].schema;
  const result = responses[200].content["application/json"].schema;
  const args = `Arguments<${typeOf(request)}>`;
  const doc = `  /** ${description.replace(/\n+/g, " ")} */\n`;
  const signature = (type, returned) =>
    `  ${name}(args${requestBody.required ? "" : "?"}: ${type}, options?: CallOptions): Promise<${typeOf(returned)}>`;
  const body = ` {\n    return this.call("${verb}", args, options);\n  }\n`;
  if (!schemas[request.$ref.split("/").pop()].properties.compact) return doc + signature(args, result) + body;
  const [whole, compact] = result.anyOf;
  return [
    doc + signature(`${args} & { compact?: false }`, whole),
    signature(`${args} & { compact: true }`, compact),
    signature(args, result),
    signature(args, result) + body,
  ].join(";\n");
}

const verbs = Object.entries(api.paths).filter(([path]) => /^\/v1\/\w+$/.test(path));
const types = await openapiTS({ ...api, paths: {} }, { defaultNonNullable: false });
writeFileSync(
  new URL("src/generated.ts", import.meta.url),
  `// Made by \`npm run generate\`. Do not edit.
import type { Arguments, CallOptions } from "./index.js";

export type Schemas = components["schemas"];

export abstract class Verbs {
  protected abstract call(route: string, args?: object, options?: CallOptions): Promise<any>;

${verbs.map(([, { post }]) => method(post)).join("\n")}}

${astToString(types)}`,
);
