import * as vscode from 'vscode';
import type { Subject } from '../../../webview/messages.ts';
import { type FieldError, PosternError } from '../../base/errors.ts';
import { compileSchema } from '../../base/schema.ts';
import type { Host } from '../../host/host.ts';
import type { CallRequest, CallResult } from '../../host/types.ts';
import type { CompleteParams } from '../../mcp/types.ts';
import { type Part, promptParts, toolParts } from './parts.ts';
import { expandTemplate, templateSchema } from './template.ts';

export type Address = Pick<Subject, 'kind' | 'server' | 'name'>;

export interface Answer {
  /** The MCP result, whole. */
  result: unknown;
  parts: Part[];
  call?: CallResult;
}

/** What differs between a tool, a prompt and a resource template. */
export interface Target {
  subject: Subject;
  reference?: CompleteParams['ref'];
  validate(args: unknown): Promise<FieldError[]>;
  /** Takes valid arguments. Resolves to nothing where the answer opens elsewhere. */
  run(args: unknown, options: Pick<CallRequest, 'signal' | 'onProgress' | 'onStage'>): Promise<Answer | undefined>;
}

/** From the live catalog or the last known one. */
export function findTarget(host: Host, { kind, server, name }: Address): Target | undefined {
  if (!host.servers.lookUp(server)) return undefined;
  return { tool: toolTarget, prompt: promptTarget, template: templateTarget }[kind](host, { kind, server, name });
}

export function notOffered({ kind, server, name }: Address): PosternError {
  return new PosternError(
    'not_found',
    `${server} offers no ${kind} named "${name}".`,
    'Choose one in the Servers view.',
  );
}

function toolTarget(host: Host, address: Address): Target | undefined {
  const { server, name } = address;
  const view = host.tools.get(server, name);
  if (!view) return undefined;
  const { title, annotations, description, inputSchema: schema } = view.tool;
  const changed =
    view.change && !view.change.watched
      ? [
          view.change.before
            ? 'This tool is not as it was when you accepted it. A call shows you what changed.'
            : 'The server added this tool after you trusted it, and you have not accepted it yet.',
        ]
      : [];
  return {
    subject: {
      ...address,
      title: title ?? annotations?.title,
      description,
      schema,
      risk: view.risk,
      warnings: [...changed, ...view.flags],
    },
    validate: (args) => host.tools.validate(server, name, args),
    async run(args, options) {
      const call = await host.callTool({
        server,
        tool: name,
        args,
        caller: { name: 'user', kind: 'user' },
        ...options,
      });
      return { result: call.result, parts: toolParts(call.result), call };
    },
  };
}

function promptTarget(host: Host, address: Address): Target | undefined {
  const { server, name } = address;
  const prompt = host.servers.get(server).catalog?.prompts.find((one) => one.name === name);
  if (!prompt) return undefined;
  const fields = prompt.arguments ?? [];
  const schema = {
    type: 'object',
    properties: Object.fromEntries(fields.map(({ name, description }) => [name, { type: 'string', description }])),
    required: fields.filter(({ required }) => required).map(({ name }) => name),
    additionalProperties: false,
  };
  return {
    subject: { ...address, title: prompt.title, description: prompt.description, schema, warnings: [] },
    reference: { type: 'ref/prompt', name },
    validate: async (args) => (await compileSchema(schema))(args),
    async run(args, { signal, onProgress, onStage }) {
      await host.servers.start(server, signal);
      onStage?.('sent');
      const result = await host.getPrompt(server, name, args as Record<string, string>, { signal, onProgress });
      return { result, parts: promptParts(result) };
    },
  };
}

function templateTarget(host: Host, address: Address): Target | undefined {
  const { server, name } = address;
  const template = host.servers.get(server).catalog?.resourceTemplates.find(({ uriTemplate }) => uriTemplate === name);
  if (!template) return undefined;
  const schema = templateSchema(name);
  return {
    subject: {
      ...address,
      title: template.title ?? template.name,
      description: template.description,
      schema,
      warnings: [],
    },
    reference: { type: 'ref/resource', uri: name },
    validate: async (args) => (await compileSchema(schema))(args),
    async run(args, { signal, onStage }) {
      await host.servers.start(server, signal);
      onStage?.('sent');
      await vscode.commands.executeCommand('postern.openResource', {
        server,
        uri: expandTemplate(name, args as Record<string, string>),
      });
      return undefined;
    },
  };
}
