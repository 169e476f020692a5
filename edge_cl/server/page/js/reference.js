// The API reference, drawn from /openapi.json so that it cannot go out of date, and needs no network.

import { get } from "./api.js";
import { breakable, fill, h } from "./dom.js";
import { ROOT } from "./root.js";

const METHOD_COLOURS = { get: 4, post: 0, put: 3, delete: 5 };
const BODIES = {
  "application/json": "As JSON",
  "multipart/form-data": "As a form",
  "application/octet-stream": "As the raw body",
};

/** Descriptions are docstrings, in which only `code` is marked. */
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
const nameOf = (reference) => reference.split("/").at(-1);
const joined = (parts) => parts.flatMap((part, index) => (index ? [" or ", part] : [part]));

function typeOf(schema = {}) {
  if (schema.$ref) return h("a", { href: `#type-${nameOf(schema.$ref)}` }, nameOf(schema.$ref));
  if (schema.anyOf) return joined(schema.anyOf.map(typeOf));
  if (schema.enum || "const" in schema)
    return joined((schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)));
  if (schema.format === "binary") return "file";
  if (schema.type === "array")
    return [
      "list of ",
      schema.items?.anyOf || Array.isArray(schema.items?.type)
        ? ["(", typeOf(schema.items), ")"]
        : typeOf(schema.items),
    ];
  if (schema.additionalProperties instanceof Object) return ["{name: ", typeOf(schema.additionalProperties), "}"];
  if (schema.properties) return `{${Object.keys(schema.properties).join(", ")}}`;
  const range = "maximum" in schema ? ` from ${schema.minimum} to ${schema.maximum}` : "";
  return [joined([schema.type ?? "anything"].flat()), range];
}

function fields(entries) {
  const field = ({ name, schema, required, description = schema.description }) => [
    h("dt", h("code", name), required && h("span.small.soft", " required")),
    h(
      "dd",
      h("span.type", typeOf(schema), schema.default != null && `; ${JSON.stringify(schema.default)} by default`),
      description && h("p.soft", prose(description)),
    ),
  ];
  return entries.length > 0 && h("dl.fields", entries.map(field));
}

function properties({ properties = {}, required = [] }) {
  return fields(
    Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) })),
  );
}

function part(title, content) {
  return content && h("div.stack.tight", h("h3.small", title), content);
}

function route({ method, path, description = "", parameters = [], requestBody, responses }) {
  const answer = ([status, { description, content = {} }]) => {
    const [type, { schema } = {}] = Object.entries(content)[0] ?? [];
    return [
      h("dt", h("code", status)),
      h(
        "dd",
        type && h("span.type", type === "application/json" ? typeOf(schema) : type),
        h("p.soft", prose(description)),
      ),
    ];
  };
  const [summary, ...rest] = description.split(/(?<=\.)\s+/);
  const body = ([type, { schema }]) =>
    part(BODIES[type] ?? type, schema.properties ? properties(schema) : h("p.type", typeOf(schema)));
  return h(
    "details.route",
    h(
      "summary",
      h("span.tag", { "data-colour": METHOD_COLOURS[method] }, method.toUpperCase()),
      h("span.path", breakable(path)),
      h("span.small.soft", prose(summary)),
    ),
    h(
      "div.stack",
      rest.length > 0 && h("p", prose(rest.join(" "))),
      part("In the path", fields(parameters.filter((each) => each.in === "path"))),
      Object.entries(requestBody?.content ?? {}).map(body),
      part("In the query", fields(parameters.filter((each) => each.in === "query"))),
      part("Answers", h("dl.fields", Object.entries(responses).map(answer))),
    ),
  );
}

function type([name, schema]) {
  return h(
    "section.card.stack.tight",
    { id: `type-${name}` },
    h("h3", name),
    schema.description && h("p.small.soft", prose(schema.description)),
    properties({ properties: schema.properties }),
  );
}

function reference({ info, paths, components }) {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => ({ method, path, ...each })),
  );
  const groupOf = ({ tags }) => tags?.[0] ?? "Routes";
  const group = (name) =>
    h(
      "section.stack",
      h("h2.group", name),
      h("div.card.routes", routes.filter((each) => groupOf(each) === name).map(route)),
    );
  const learner = `${ROOT}v1/learners/notes`;
  return [
    h(
      "div.stack.tight",
      h("h1", "API reference"),
      h("p.lead", prose(info.description)),
      h("p.small.soft", `Version ${info.version}`),
    ),
    h(
      "pre",
      { tabindex: 0 },
      `curl -X PUT ${learner} --json '{"backbone": "minilm"}'\n`,
      `curl ${learner}/learn --json '{"text": "Buy milk", "label": "shopping"}'\n`,
      `curl ${learner}/predict --json '{"text": "Buy eggs"}'`,
    ),
    [...new Set(routes.map(groupOf))].map(group),
    h("section.stack", h("h2.group", "Results"), Object.entries(components?.schemas ?? {}).map(type)),
  ];
}

const main = document.getElementById("main");
try {
  fill(main, reference(await get("/openapi.json")));
} catch (error) {
  fill(main, h("p.card", { role: "alert" }, error.message));
}
