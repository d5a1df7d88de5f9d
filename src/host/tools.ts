import { isDeepStrictEqual } from 'node:util';
import { messageOf, PosternError, type FieldError } from '../base/errors.ts';
import { Emitter } from '../base/events.ts';
import { compileSchema, type Validator } from '../base/schema.ts';
import { commandsIn } from '../base/workspaceServer.ts';
import type { Tool } from '../mcp/types.ts';
import { alwaysDenied } from '../policy/decide.ts';
import { pinnedPart, type PinnedTools } from '../policy/pins.ts';
import { poisoningSigns } from '../policy/poisoning.ts';
import { toolRisk } from '../policy/risk.ts';
import type { RuleBook } from '../policy/ruleBook.ts';
import { missingTool } from './missingTool.ts';
import { withoutProse } from './newTools.ts';
import type { Server } from './server.ts';
import type { ServerSet } from './servers.ts';
import type { ToolChange, ToolView } from './types.ts';

/** Each server's tools with what the host knows of them: risk, pins, switches and schemas. */
export class Tools {
  private readonly changed = new Emitter<string>();
  /** The user accepted or switched a tool of this server. */
  readonly onDidChange = this.changed.event;
  private flags = new WeakMap<Tool, string[]>();
  private readonly lastSeen = new WeakMap<Server, Map<string, Tool>>();

  constructor(
    private readonly servers: ServerSet,
    private readonly rules: RuleBook,
  ) {
    servers.onDidChange(() => (this.flags = new WeakMap()));
  }

  /** From the live catalog, or else the last known one. Starts nothing. */
  list(name: string): ToolView[] {
    const server = this.servers.find(name);
    const tools = server.catalog?.tools;
    if (!tools) return [];
    const pins = server.pins.read();
    return tools.map((tool) => this.view(server, tool, pins));
  }

  get(name: string, toolName: string, since?: number): ToolView | undefined {
    const server = this.servers.find(name);
    const tool = server.tool(toolName);
    return tool && this.view(server, tool, server.pins.read(since));
  }

  require(name: string, toolName: string, since?: number): ToolView {
    const view = this.get(name, toolName, since);
    if (view) return view;
    throw missingTool(name, toolName, this.servers.find(name).catalog);
  }

  /** What an agent is shown of a server: no tool that has changed, is switched off, or is always denied to it. */
  async offeredTo(caller: string, name: string): Promise<ToolView[]> {
    const isDenied = alwaysDenied(await this.rules.current(), caller, name);
    // A built-in check whose command has changed stays in view. Its next call asks, whatever rule allows it.
    const { isBuiltIn } = this.servers.find(name);
    return this.readable(name).flatMap((view) => {
      const { tool, change, switchedOff } = view;
      if (switchedOff || isDenied(tool.name)) return [];
      if (!change || isBuiltIn) return [view];
      // Some servers add tools as an agent asks for them, and would be of no use if those stayed hidden.
      return change.before || view.flags.length > 0
        ? []
        : [new LazyView(name, withoutProse(tool), change, false, () => [])];
    });
  }

  /** One server's damaged pins hide its own tools alone. A call to it says why. */
  private readable(name: string): ToolView[] {
    try {
      return this.list(name);
    } catch (error) {
      if (PosternError.from(error).code === 'state_unreadable') return [];
      throw error;
    }
  }

  /** Whether the server has been seen before, so that its tools could have changed. */
  hasPins(name: string): boolean {
    return this.servers.find(name).pins.read().listed;
  }

  async validate(name: string, toolName: string, args: unknown): Promise<FieldError[]> {
    return (await inputValidator(this.require(name, toolName).tool))(args);
  }

  /** Takes the definitions that the user was shown, in case the server has changed them again since. */
  async accept(name: string, tools: Tool[]): Promise<void> {
    await this.servers.find(name).pins.accept(tools);
    this.changed.fire(name);
  }

  async switchOff(name: string, toolName: string, off: boolean): Promise<void> {
    await this.servers.find(name).pins.switchOff(toolName, off);
    this.changed.fire(name);
  }

  private view(server: Server, tool: Tool, pins: PinnedTools): ToolView {
    const pinned = pins.changedFrom(tool);
    const before = pinned && server.isBuiltIn && !runsOtherwise(pinned, tool) ? undefined : pinned;
    const watched = server.definition.watch.length > 0;
    if (watched ? this.isRedefined(server, tool) : before) this.rules.lapse(server.name, tool.name);
    const isNew = pins.listed && !server.isBuiltIn && !pins.isPinned(tool.name);
    const change = before || isNew ? { before, after: pinnedPart(tool), ...(watched && { watched }) } : undefined;
    return new LazyView(server.name, tool, change, pins.isSwitchedOff(tool.name), () => this.flagsOf(server, tool));
  }

  /** A watched tool may stay unlike its pin for long, so its grants lapse once for each new definition. */
  private isRedefined(server: Server, tool: Tool): boolean {
    let seen = this.lastSeen.get(server);
    if (!seen) this.lastSeen.set(server, (seen = new Map()));
    const last = seen.get(tool.name) ?? tool;
    seen.set(tool.name, tool);
    return last !== tool && !isDeepStrictEqual(pinnedPart(last), pinnedPart(tool));
  }

  private flagsOf(server: Server, tool: Tool): string[] {
    let flags = this.flags.get(tool);
    if (!flags) {
      flags = poisoningSigns(tool, (name) =>
        server.tool(name) ? undefined : this.servers.all().find((other) => other.tool(name))?.name,
      );
      this.flags.set(tool, flags);
    }
    return flags;
  }
}

/** Of thousands of tools, few are ever asked for their risk or their flags. */
class LazyView implements ToolView {
  constructor(
    readonly server: string,
    readonly tool: Tool,
    readonly change: ToolChange | undefined,
    readonly switchedOff: boolean,
    private readonly findFlags: () => string[],
  ) {}

  get risk(): ToolView['risk'] {
    return toolRisk(this.tool);
  }

  get flags(): string[] {
    return this.findFlags();
  }
}

/** A built-in tool's wording comes with the release. Only a new command is for the user to accept. */
function runsOtherwise(accepted: Tool, now: Tool): boolean {
  const runs = commandsIn(now.description);
  return runs.length > 0 && !isDeepStrictEqual(runs, commandsIn(accepted.description));
}

const validators = new WeakMap<object, Promise<Validator>>();

export function inputValidator(tool: Tool): Promise<Validator> {
  return validatorOf(tool, tool.inputSchema, 'input');
}

export function outputValidator(tool: Tool): Promise<Validator> | undefined {
  return tool.outputSchema && validatorOf(tool, tool.outputSchema, 'output');
}

function validatorOf(tool: Tool, schema: object, side: 'input' | 'output'): Promise<Validator> {
  let validator = validators.get(schema);
  if (!validator) {
    // Servers in use write dates and URIs loosely, and that is no reason to withhold a result.
    validator = compileSchema(schema, { formats: side === 'input' }).catch((error: unknown) => {
      const message = `The ${side} schema of ${tool.name} is not valid JSON Schema: ${messageOf(error)}`;
      throw new PosternError('invalid_result', message, "Report it to the server's author.");
    });
    validators.set(schema, validator);
  }
  return validator;
}
