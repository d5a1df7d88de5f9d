import type { Tool } from '@modelcontextprotocol/server';
import type { JsonObject } from '../base/json.ts';

export type Shows = (file: string) => boolean;

export const SHOWS_ALL: Shows = () => true;

export interface ToolCall {
  signal: AbortSignal;
  /** The description that the client last had of this tool, if it has had one. */
  shown?: string;
  /** For a tool that `searches`: whether the user's rules let it tell of this file. */
  shows: Shows;
  progress(message: string): void;
}

export type Search = Pick<ToolCall, 'signal' | 'shows'>;

/** Text for the model. A thrown `PosternError` also becomes an error result. */
export type Answer = string | { text: string; isError: boolean };

export interface WorkspaceTool {
  definition: Tool;
  /** It tells of files that its arguments don't name. */
  searches?: true;
  /** Called only with arguments that fit the definition's schema. */
  run(args: never, call: ToolCall): Answer | Promise<Answer>;
}

export const READS = { readOnlyHint: true, openWorldHint: false };

export function takes(properties: Record<string, JsonObject>, ...required: string[]): Tool['inputSchema'] {
  return { type: 'object', properties, required, additionalProperties: false } as Tool['inputSchema'];
}

export function text(description: string, maxLength = 1000): JsonObject {
  return { type: 'string', description, maxLength };
}

export function filled(description: string, maxLength?: number): JsonObject {
  return { ...text(description, maxLength), minLength: 1 };
}

export const FILE = filled('A file, relative to the workspace.', 4096);
export const SCOPE = text('Only this folder or file, relative to the workspace.', 4096);
export const CURSOR = text('From the previous answer, to get more of it. Repeat the other arguments.', 40);
