import {
  type ASTNode,
  getLanguageService,
  type JSONDocument,
  type JSONSchema,
  type LanguageService,
  type ObjectASTNode,
} from 'vscode-json-languageservice';
import { type CompletionList, type Hover, MarkupKind, type Position, Range } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { isObject } from '../base/json.ts';
import { count, oneLine, revealHidden } from '../base/text.ts';
import { POSTERN } from '../config/dialects.ts';
import type { Tool } from '../mcp/types.ts';
import { literalGlob } from '../policy/globs.ts';
import { toolRisk } from '../policy/risk.ts';
import { schemaFolders } from '../policy/schemaShelf.ts';
import { namesIn } from '../records/missing.ts';
import { argumentsOf } from './checkPolicy.ts';
import type { OwnFile } from './files.ts';
import type { Knowledge } from './knowledge.ts';
import type { KnownServer } from './protocol.ts';

/** The part of a file around the cursor, and a schema for it that holds only what the catalogs add. */
interface Focus {
  root: ASTNode;
  schema: object;
}

type Choice = [name: string, description: string];

const MAX_DESCRIPTION = 2000;
const RISKS = { read: 'read-only', write: 'may write', destructive: 'may delete or overwrite' };

/** Completion and hover. The keys of the file itself are left to the editor's JSON support, which has our schemas. */
export class Suggestions {
  private readonly service: LanguageService;
  private readonly part: JSONDocument | undefined;

  constructor(
    private readonly document: TextDocument,
    private readonly own: OwnFile,
    private readonly knowledge: Knowledge,
    private readonly position: Position,
    private readonly home: string,
  ) {
    // With no `schemaRequestService` it can fetch nothing, and with no capabilities it gives no Markdown.
    this.service = getLanguageService({});
    const focus = this.focus(this.service.parseJSONDocument(document).root);
    if (!focus) return;
    this.service.configure({ schemas: [{ uri: 'postern:focus', fileMatch: ['*'], schema: tamed(focus.schema) }] });
    this.part = this.service.newJSONDocument(focus.root);
  }

  async complete(): Promise<CompletionList | null> {
    return this.part ? this.service.doComplete(this.document, this.position, this.part) : null;
  }

  async hover(): Promise<Hover | null> {
    const { document, part } = this;
    const node = part?.getNodeFromOffset(document.offsetAt(this.position));
    if (!part || !node || node.type === 'object' || node.type === 'array' || node.type === 'property') return null;
    const value = node.parent?.type === 'property' ? node.parent.valueNode : node;
    const matches = await this.service.getMatchingSchemas(document, part);
    const lines = matches.flatMap(({ node: matched, schema }) => {
      if (matched !== value) return [];
      if (schema.enumDescriptions)
        return node === value ? (schema.enumDescriptions[schema.enum?.indexOf(node.value) ?? -1] ?? []) : [];
      const type = schema.enum?.map((choice) => JSON.stringify(choice)) ?? [schema.type ?? []].flat();
      return [oneLine(type.join(' | '), 300), schema.description];
    });
    const text = [...new Set(lines)].filter((line) => typeof line === 'string' && line !== '').join('\n\n');
    const range = Range.create(document.positionAt(node.offset), document.positionAt(node.offset + node.length));
    return text ? { range, contents: { kind: MarkupKind.PlainText, value: text } } : null;
  }

  private focus(root: ASTNode | undefined): Focus | undefined {
    if (root?.type !== 'object') return undefined;
    if (this.own.kind === 'servers') return this.inServers(root);
    const lists = this.own.kind === 'calls' ? ['calls'] : ['rules', 'contracts'];
    const entry = lists.flatMap((key) => childOf(root, key)?.children ?? []).find((item) => this.isIn(item));
    if (entry?.type !== 'object') return undefined;
    return this.own.kind === 'calls' ? this.inCall(entry) : this.inRule(entry);
  }

  private inCall(call: ObjectASTNode): Focus | undefined {
    const server = this.knowledge.named(childOf(call, 'server')?.value);
    const args = childOf(call, 'args');
    if (!this.isIn(args)) return { root: call, schema: names({ server: this.servers(), tool: this.tools(server) }) };
    const tool = this.knowledge.toolsOf(server)?.find(({ name }) => name === childOf(call, 'tool')?.value);
    return tool && { root: args, schema: tool.inputSchema };
  }

  private inRule(rule: ObjectASTNode): Focus {
    const [server, tool, args] = ['server', 'tool', 'args'].map((key) => childOf(rule, key));
    if (this.isIn(args)) {
      const taken = this.knowledge
        .toolsMatching(server?.value, tool?.value)
        .flatMap((known) => Object.entries(argumentsOf(known.tool)));
      const properties = taken.map(([name, schema]) => [
        name,
        { description: isObject(schema) ? schema.description : undefined },
      ]);
      const condition = args.children?.map((member) => member.children?.[1]).find((node) => this.isIn(node));
      if (condition?.type === 'object') return { root: condition, schema: names({ schema: this.schemas() }) };
      return { root: args, schema: { properties: Object.fromEntries(properties) as object } };
    }
    const tools = this.knowledge.toolsMatching(server?.value).map((known) => toolChoice(known.server, known.tool));
    const asGlobs = (choices: Choice[]): Choice[] => choices.map(([name, text]) => [literalGlob(name), text]);
    return {
      root: rule,
      schema: names({
        server: asGlobs(this.servers()),
        tool: asGlobs(tools),
        ...(childOf(rule, 'data') && { data: this.schemas() }),
      }),
    };
  }

  private schemas(): Choice[] {
    return schemaFolders(this.own.file, this.own.scope, this.home).flatMap(([owner, folder]) =>
      namesIn(folder).flatMap((name): Choice[] =>
        name.endsWith('.json') ? [[name.slice(0, -5), `A ${owner} schema.`]] : [],
      ),
    );
  }

  private inServers(root: ObjectASTNode): Focus | undefined {
    const disabled = childOf(root, 'disabledServers');
    if (this.isIn(disabled)) return { root: disabled, schema: listOf(this.servers()) };
    const all = childOf(root, POSTERN.key);
    const entry = all?.type === 'object' ? all.properties.find((property) => this.isIn(property)) : undefined;
    const server = entry && this.knowledge.definedAt(this.own.file, entry.keyNode.value);
    if (!all || !server || entry.valueNode?.type !== 'object') return undefined;
    for (const list of [childOf(entry.valueNode, 'enabledTools'), childOf(entry.valueNode, 'disabledTools')]) {
      if (this.isIn(list)) return { root: list, schema: listOf(this.tools(server)) };
    }
    if (!this.isIn(entry.keyNode)) return undefined;
    const properties = { [entry.keyNode.value]: { description: this.describe(server), doNotSuggest: true } };
    return { root: all, schema: { properties } };
  }

  private servers(): Choice[] {
    return this.knowledge.servers.map((server) => [server.name, this.describe(server)]);
  }

  private tools(server: KnownServer | undefined): Choice[] {
    return this.knowledge.toolsOf(server)?.map((tool) => toolChoice(server!.name, tool)) ?? [];
  }

  private describe(server: KnownServer): string {
    const tools = this.knowledge.toolsOf(server)?.map(({ name }) => name);
    const offer = tools
      ? `${count(tools.length, 'tool')}: ${oneLine(tools.join(', '), 400)}`
      : 'Start it to see its tools.';
    return `${server.name} (${server.status})\n\n${offer}`;
  }

  private isIn(node: ASTNode | undefined): node is ASTNode {
    const offset = this.document.offsetAt(this.position);
    if (!node || offset < node.offset || offset > node.offset + node.length) return false;
    return node.type === 'property' || node.type === 'string' || offset > node.offset;
  }
}

function childOf(object: ObjectASTNode, key: string): ASTNode | undefined {
  return object.properties.findLast(({ keyNode }) => keyNode.value === key)?.valueNode;
}

function toolChoice(server: string, tool: Tool): Choice {
  const { required } = tool.inputSchema;
  const isRequired = (name: string): boolean => Array.isArray(required) && required.includes(name);
  const parameters = Object.keys(argumentsOf(tool)).map((name) => (isRequired(name) ? name : `${name}?`));
  const heading = `${tool.name}(${oneLine(parameters.join(', '), 400)}) on ${server}, ${RISKS[toolRisk(tool)]}`;
  return [tool.name, `${heading}\n\n${tool.description ?? ''}`.trim()];
}

function oneOf(choices: Choice[]): JSONSchema {
  const enumDescriptions = choices.map(([, text]) => readable(text));
  return { enum: choices.map(([name]) => name), enumDescriptions, doNotSuggest: true };
}

function listOf(choices: Choice[]): JSONSchema {
  return { items: oneOf(choices), uniqueItems: true };
}

function names(choices: Record<string, Choice[]>): JSONSchema {
  return { properties: Object.fromEntries(Object.entries(choices).map(([key, list]) => [key, oneOf(list)])) };
}

function readable(text: string): string {
  return revealHidden(text.length > MAX_DESCRIPTION ? `${text.slice(0, MAX_DESCRIPTION)}…` : text);
}

/** A copy for the service to resolve in place, less a server's snippets and its patterns, which could backtrack. */
function tamed(schema: object): JSONSchema {
  const json = JSON.stringify(schema, (key, value: unknown) => {
    if (key === 'patternProperties' || key === 'defaultSnippets') return undefined;
    if (typeof value !== 'string') return value;
    return key === 'pattern' || key === '$schema' ? undefined : key === 'description' ? readable(value) : value;
  });
  return JSON.parse(json) as JSONSchema;
}
