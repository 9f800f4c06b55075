const api = await (await fetch("openapi.json")).json();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// Filled when first opened, since a schema may contain itself.
function folded(properties, summary, fill) {
  const details = element("details", properties, element("summary", {}, ...summary));
  details.addEventListener("toggle", () => details.append(element("div", {}, ...fill())), { once: true });
  return details;
}

const nameOf = (schema) => schema.$ref?.split("/").pop();
const resolved = (schema) => (schema.$ref ? api.components.schemas[nameOf(schema)] : schema);
const jsonIn = (part) => part?.content?.["application/json"]?.schema;

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.format ?? schema.type ?? "any";
}

function objectsIn(schema) {
  const own = resolved(schema);
  return own.properties ? [own] : (own.anyOf ?? (own.items ? [own.items] : [])).flatMap(objectsIn);
}

function field(name, schema, required) {
  const usual = schema.default == null ? "" : `, default ${JSON.stringify(schema.default)}`;
  const type = element("span", { className: "type" }, typeOf(schema) + (required ? ", required" : usual));
  const line = [element("code", {}, name), type, schema.description];
  if (!objectsIn(schema).length) return element("div", { className: "field" }, ...line);
  return folded({ className: "field" }, line, () => objectsIn(schema).flatMap((one) => fields(one, false)));
}

function fields({ properties, required = [] }, sent) {
  return Object.entries(properties).map(([name, one]) => field(name, one, sent && required.includes(name)));
}

function example({ properties, required = [] }) {
  const blank = (schema) => ({ string: "", array: [], object: {} })[(schema.anyOf?.[0] ?? schema).type] ?? null;
  const names = [...required, ...(properties.scope ? ["scope"] : [])];
  return JSON.stringify(Object.fromEntries(names.map((name) => [name, blank(resolved(properties[name]))])));
}

async function send(method, path, inputs, body) {
  const key = document.querySelector("#key").value.trim();
  const query = new URLSearchParams();
  const headers = new Headers({ "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  for (const [{ name, in: place }, { value }] of inputs.filter(([, input]) => input.value)) {
    if (place === "path") path = path.replace(`{${name}}`, encodeURIComponent(value));
    else (place === "query" ? query : headers).set(name, value);
  }
  const reply = await fetch(`.${path}?${query}`, { method, headers, body });
  const json = reply.headers.get("Content-Type")?.includes("json");
  return `${reply.status}\n${json ? JSON.stringify(await reply.json(), null, 2) : await reply.text()}`;
}

function trial(method, path, parameters, body) {
  const inputs = parameters.map((one) => [one, element("input", { required: Boolean(one.required) })]);
  const text = body && element("textarea", { rows: 4, value: example(body), ariaLabel: "Body" });
  const output = element("pre", { role: "status" });
  const onsubmit = async (event) => {
    event.preventDefault();
    output.textContent = await send(method, path, inputs, text?.value).catch(String);
  };
  const labels = inputs.map(([{ name }, input]) => element("label", {}, `${name} `, input));
  return element("form", { onsubmit }, ...labels, text, element("button", {}, "Send"), output);
}

function route(method, path, { operationId, summary, description, parameters = [], requestBody, responses }) {
  const heading = (text) => element("h3", {}, text);
  const body = jsonIn(requestBody) && resolved(jsonIn(requestBody));
  return folded({ className: "route", id: operationId }, [element("code", {}, `${method} ${path}`), summary], () => [
    element("p", {}, description?.replace(summary, "")),
    (body || parameters.length) && heading("Arguments"),
    ...(body ? fields(body, true) : []),
    ...parameters.map((one) => field(one.name, { ...one.schema, description: one.description }, one.required)),
    heading("Replies"),
    ...Object.entries(responses).map(([status, { description, content = {} }]) =>
      field(status, { ...Object.values(content)[0]?.schema, description }),
    ),
    heading("Try it"),
    trial(method, path, parameters, body),
  ]);
}

const sections = new Map();
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    const tag = operation.tags?.[0] ?? "other";
    if (!sections.has(tag)) sections.set(tag, element("section", {}, element("h2", {}, tag)));
    sections.get(tag).append(route(method.toUpperCase(), path, operation));
  }
}
document.querySelector("main").append(...sections.values());
document.querySelector("#find").addEventListener("input", ({ target }) => {
  for (const one of document.querySelectorAll(".route")) {
    one.hidden = !one.firstChild.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});
