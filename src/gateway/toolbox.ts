import { PosternError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { misfit } from '../host/arguments.ts';
import type { Host } from '../host/host.ts';
import { PlanSession } from '../host/plans/session.ts';
import { inputValidator } from '../host/tools.ts';
import type { CallRequest } from '../host/types.ts';
import type { CallToolResult, Tool } from '../mcp/types.ts';
import type { Directory } from './directory.ts';
import { MISSING_TOOLS, missingTools, missingToolsNotice } from './missingTools.ts';
import { OUTBOX_RESULT } from './outboxTool.ts';
import { END_PLAN, endPlan, PROPOSE_PLAN, proposePlan, type ProposalArguments } from './planTools.ts';
import { withinBudget } from './results/budget.ts';
import { READ_RESULT, readResult, type ReadResultArguments } from './results/readResult.ts';
import type { ResultStore } from './results/store.ts';
import { CALL_TOOL, SEARCH_TOOLS, searchInPlaceOf } from './searchTools.ts';
import type { GatewayLimits } from './types.ts';

const MAX_LINKS = 10_000;

export type CallOptions = Pick<
  CallRequest,
  'signal' | 'onProgress' | 'onStage' | 'onBegin' | 'onEnd' | 'meta' | 'reason' | 'source'
>;

export interface ToolboxParts {
  host: Host;
  directory: Directory;
  results: ResultStore;
  limits: () => GatewayLimits;
}

/** The tools that one agent sees and calls, whatever carries its calls. */
export class Toolbox {
  /** For each resource that a result linked to, the server that it came from. */
  readonly links = new Map<string, string>();
  readonly plans: PlanSession;

  constructor(
    private readonly parts: ToolboxParts,
    readonly caller: string,
    private readonly tokenId?: string,
  ) {
    this.plans = new PlanSession(caller);
  }

  async list(): Promise<Tool[]> {
    const tools = await this.offered();
    return [
      ...(tools.length > this.parts.limits().maxTools ? searchInPlaceOf(tools) : tools),
      READ_RESULT,
      PROPOSE_PLAN,
      END_PLAN,
      ...(this.parts.host.deliveries.hasOutbox ? [OUTBOX_RESULT] : []),
      ...missingToolsNotice(await this.parts.directory.faults(this.caller)),
    ];
  }

  /** As `end_plan` does, for an agent that has stopped without calling it. */
  async endPlan(): Promise<void> {
    if (this.plans.finish()) await this.plans.calls.settled();
  }

  /** The agent has gone, and its plan ends. */
  close(): void {
    this.plans.close();
  }

  /** Never throws: a refusal is a result that a model can act on. */
  async call(name: string, args: unknown, options: CallOptions): Promise<CallToolResult> {
    try {
      if (name === CALL_TOOL.name) {
        const inner = await checked<{ name: string; arguments?: JsonObject; reason?: string }>(CALL_TOOL, args);
        return await this.dispatch(inner.name, inner.arguments, { ...options, reason: inner.reason ?? options.reason });
      }
      return await this.dispatch(name, args, options);
    } catch (error) {
      const text = JSON.stringify({ error: PosternError.from(error) });
      return { isError: true, content: [{ type: 'text', text }] };
    }
  }

  private async dispatch(name: string, args: unknown, options: CallOptions): Promise<CallToolResult> {
    const { host, directory, results, limits } = this.parts;
    if (name === SEARCH_TOOLS.name) return this.find(await checked(SEARCH_TOOLS, args));
    if (name === READ_RESULT.name) {
      const page = await checked<ReadResultArguments>(READ_RESULT, args);
      return readResult(results.get(this.caller, page.handle), page);
    }
    if (name === PROPOSE_PLAN.name) {
      return proposePlan(this.parts, this.plans, await checked<ProposalArguments>(PROPOSE_PLAN, args), options);
    }
    if (name === END_PLAN.name) return endPlan(host, this.plans);
    if (name === MISSING_TOOLS) return missingTools(await directory.wake().then(() => directory.faults(this.caller)));
    if (name === OUTBOX_RESULT.name) {
      const { id } = await checked<{ id: string }>(OUTBOX_RESULT, args);
      const result = await (await host.deliveries.outbox()).resultFor(this.caller, id, options.signal);
      return withinBudget(result, limits().resultTokens, this.caller, results);
    }
    const { server, name: tool } = directory.knownTool(name) ?? (await directory.findTool(name));
    const caller = { name: this.caller, kind: 'agent' } as const;
    const { result } = await host
      .callTool({ ...options, server, tool, args, caller, plans: this.plans, tokenId: this.tokenId })
      .catch((error: PosternError) => {
        if (error.code !== 'unknown_tool' && error.code !== 'unknown_server') throw error;
        // The host's own hint would name tools that are hidden from this agent.
        throw new PosternError(error.code, `There is no tool named ${name}.`, 'List or search the tools again.');
      });
    for (const block of result.content) {
      if (block.type !== 'resource_link') continue;
      if (this.links.size >= MAX_LINKS) this.links.delete(this.links.keys().next().value!);
      this.links.set(block.uri, server);
    }
    return withinBudget(result, limits().resultTokens, this.caller, results);
  }

  private async offered(): Promise<Tool[]> {
    await this.parts.directory.wake();
    return this.parts.directory.tools(this.caller);
  }

  private async find({ query, limit = 5 }: { query: string; limit?: number }): Promise<CallToolResult> {
    const tools = await this.offered();
    const search = await (await import('./search.ts')).ToolSearch.over(tools);
    const found = search
      .find(query, limit)
      .map(({ name, description, inputSchema, annotations }) => ({ name, description, inputSchema, annotations }));
    const hint = found.length === 0 ? 'Nothing matched. Try other words for the action and its object.' : undefined;
    return { content: [{ type: 'text', text: JSON.stringify({ tools: found, hint }) }] };
  }
}

async function checked<T>(tool: Tool, args: unknown = {}): Promise<T> {
  const fields = (await inputValidator(tool))(args);
  if (fields.length === 0) return args as T;
  throw misfit(tool.name, fields);
}
