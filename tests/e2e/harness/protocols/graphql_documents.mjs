// Prints seeded GraphQL documents, half of them damaged, each with what graphql-js makes of it:
// the fields at the root of its mutations, or null if it must not pass.
import {Kind, isExecutableDefinitionNode, parse} from "graphql";

let state = Number(process.argv[2]) * 2654435761 % 2 ** 32 || 1;

function below(bound) {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  return (state >>> 0) % bound;
}

const pick = items => items[below(items.length)];
const maybe = (make, odds = 3) => below(odds) ? "" : make();
const gap = () => pick([" ", " ", " ", "\n", ",", "\t", "\r\n", "\ufeff", ' # } "{ é\n']);
const some = (make, least = 1) => Array.from({length: least + below(3)}, make).join(gap());
const name = () => pick(["a", "b", "merge", "_x1", "on", "query", "mutation", "fragment", "true"]);
const FRAGMENTS = ["F", "G", "mutation"];
const SCALARS = ["1", "-0.5e+3", "null", "E", '""', '"} mutation { z"', '"\\"\\\\"', '"#\\u00e9"',
                 '"\\u{1F600}"', '"""\n} " { \\""" z """', '""""""', '"""\\ """'];

function value(depth, constant) {
  const inner = () => value(depth - 1, constant);
  return pick([
    () => pick(SCALARS),
    () => constant ? "2" : `$${name()}`,
    () => depth ? `[${some(inner, 0)}]` : "[]",
    () => depth ? `{${some(() => `${name()}:${inner()}`, 0)}}` : "{}",
  ])();
}

const given = constant => maybe(() => `(${some(() => `${name()}:${gap()}${value(2, constant)}`)})`);
const directives = constant => maybe(() => ` @${pick(["skip", "include"])}${given(constant)}`, 5);
const variable = () => `${maybe(() => '"about" ', 9)}$${name()}: ${pick(["T", "[T!]!", "[[T]]"])}`
  + maybe(() => `=${value(1, true)}`) + directives(true);

function selections(depth) {
  const field = () => maybe(() => `${name()}:${maybe(gap)}`) + name() + given() + directives()
    + (depth ? maybe(() => selections(depth - 1)) : "");
  const spread = () => `...${maybe(gap)}${pick(FRAGMENTS)}${directives()}`;
  const inline = () => `...${maybe(() => ` on ${name()}`, 2)}${directives()}${selections(depth - 1)}`;
  return `{${some(() => pick([field, field, field, spread, depth ? inline : field])())}}`;
}

function operation() {
  if (!below(6)) return selections(2);
  return maybe(() => '"about" ', 9) + pick(["query", "mutation", "mutation"])
    + maybe(() => gap() + name(), 2) + maybe(() => `(${some(variable)})`) + directives()
    + selections(2);
}

function damage(text) {
  const at = below(text.length), from = below(text.length);
  const piece = pick(["", "", pick([...'{}()[]"\\#:$@!.-0e \n\r\0']), '"""', "...", " on ",
                      " mutation ", text.slice(from, from + below(12))]);
  return text.slice(0, at) + piece + text.slice(at + below(3));
}

function rootFields(text) {
  const {definitions} = parse(text);
  const fragments = new Map(), fields = new Set(), sets = new Set();
  for (const definition of definitions) {
    if (!isExecutableDefinitionNode(definition) || definition.operation === "subscription")
      return null;
    if (definition.kind === Kind.FRAGMENT_DEFINITION) {
      if (fragments.has(definition.name.value)) return null;
      fragments.set(definition.name.value, definition.selectionSet);
    } else if (definition.operation === "mutation") {
      sets.add(definition.selectionSet);
    }
  }
  for (const set of sets)
    for (const selection of set.selections) {
      if (selection.kind === Kind.FIELD) fields.add(selection.name.value);
      else if (selection.kind === Kind.INLINE_FRAGMENT) sets.add(selection.selectionSet);
      else if (fragments.has(selection.name.value)) sets.add(fragments.get(selection.name.value));
      else return null;
    }
  const runs = fields.size || definitions.some(definition => definition.operation === "query");
  return runs ? [...fields].sort() : null;
}

for (let count = 0; count < Number(process.argv[3]); count++) {
  const parts = FRAGMENTS.map(label => `fragment ${label} on ${name()}${directives()}${selections(1)}`);
  parts.splice(below(4), 0, some(operation));
  let text = parts.join(gap()), fields = null;
  for (let blows = count % 2 * (1 + below(2)); blows; blows--) text = damage(text);
  try {
    fields = rootFields(text);
  } catch (error) {
    if (error.name !== "GraphQLError") throw error;
  }
  console.log(JSON.stringify({text, fields}));
}
