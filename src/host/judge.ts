import { join, resolve } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { userHomeIn } from '../base/home.ts';
import type { JsonObject } from '../base/json.ts';
import { moment } from '../base/liveFile.ts';
import { isFolder, realPath } from '../base/realPath.ts';
import { inTurns, type Steps } from '../base/steps.ts';
import type { Connection } from '../mcp/types.ts';
import { namedPaths, textsOf, type ArgumentText } from '../policy/arguments.ts';
import { checkContracts, withNearMisses } from '../policy/contracts.ts';
import { decide, type Decision } from '../policy/decide.ts';
import type { CallFacts, Places } from '../policy/facts.ts';
import { locator, type Locate } from '../policy/locate.ts';
import type { RuleBook } from '../policy/ruleBook.ts';
import { withheldFrom, type Withheld } from '../policy/withheld.ts';
import { containsMask, type Redactor } from '../records/redactor.ts';
import { misfit } from './arguments.ts';
import { contextOf } from './context.ts';
import type { RunningPlan } from './plans/running.ts';
import type { Server } from './server.ts';
import type { ServerSet } from './servers.ts';
import { inputValidator, type Tools } from './tools.ts';
import type { CallRequest, HostOptions, ToolView } from './types.ts';

/** A call that is resolved, valid and decided. */
export interface Judgement {
  server: Server;
  /** Absent for a call that is judged `offline`. */
  connection?: Connection;
  view: ToolView;
  facts: CallFacts;
  decision: Decision;
  policyUnreadable: boolean;
  /** The caller's plan, if one was in force. */
  plan?: RunningPlan;
  /** For the built-in server: what its searches must leave out. */
  withheld?: Withheld;
}

/** The first steps of the pipeline: resolve, validate, decide. They may be taken again as often as things change. */
export class Judge {
  private knownPlaces: Places | undefined;

  constructor(
    private readonly options: HostOptions,
    private readonly servers: ServerSet,
    private readonly tools: Tools,
    private readonly rules: RuleBook,
    private readonly redactor: Redactor,
  ) {
    servers.onDidChange((name) => {
      if (name === undefined) this.knownPlaces = undefined;
    });
  }

  get places(): Places {
    return (this.knownPlaces ??= this.findPlaces());
  }

  async judge(request: CallRequest, args: JsonObject): Promise<Judgement> {
    const { caller, signal } = request;
    if (this.servers.loading) await this.servers.loading;
    const server = this.servers.find(request.server);
    const connection = request.offline
      ? undefined
      : (server.supervisor.connection ?? (await server.supervisor.ready(signal)));
    const view = this.tools.require(server.name, request.tool, await moment());
    const { tool } = view;
    if (view.switchedOff && caller.kind === 'agent') {
      throw new PosternError('denied', `The user has switched ${tool.name} off for agents.`, 'Do without this tool.');
    }

    const fields = (await inputValidator(tool))(args);
    if (fields.length > 0) {
      throw misfit(tool.name, fields);
    }

    const { places } = this;
    let bases: string[] | undefined;
    const locate = locator(() => (bases ??= this.basesOf(server, places)), places.userHome);
    const texts = textsOf(args);
    const { paths, secret } = await inTurns(this.examine(args, texts, locate), signal);
    const policy = await this.rules.current(await moment());
    const change = view.change?.watched && caller.kind === 'user' ? undefined : view.change;
    const facts: CallFacts = {
      caller,
      server: server.name,
      launch: server.definition.fingerprint,
      tool,
      args,
      texts,
      paths,
      locate,
      places,
      secret,
      masked: view.risk !== 'read' && containsMask(args),
      changed: change?.before !== undefined,
      isNew: change !== undefined && !change.before,
      flags: view.flags,
    };
    const latest = request.plans?.latest;
    const plan = latest?.isInForce() ? latest : undefined;
    const decision = withNearMisses(decide(facts, policy, latest?.scope), facts, policy);
    if (policy.contracts.length > 0 && decision.action !== 'deny') {
      checkContracts(policy.contracts, facts, contextOf(request.meta).data);
    }
    const withheld = server.isBuiltIn ? withheldFrom(facts, policy.rules) : undefined;
    const policyUnreadable = policy.unreadable !== undefined;
    return { server, connection, view, facts, decision, policyUnreadable, plan, withheld };
  }

  private *examine(
    args: JsonObject,
    texts: ArgumentText[],
    locate: Locate,
  ): Steps<Pick<CallFacts, 'paths' | 'secret'>> {
    const secret = yield* this.redactor.finding(args);
    return { secret, paths: yield* namedPaths(texts, locate) };
  }

  private findPlaces(): Places {
    const { folders, home, env } = this.options;
    const files = [...this.servers.files, ...this.rules.files];
    const { rules } = this;
    let controlFiles: string[] | undefined;
    return {
      folders: folders.map((folder) => realPath(folder)),
      userHome: realPath(userHomeIn(env)),
      home: realPath(home),
      hooks: folders.map((folder) => realPath(join(folder, '.git', 'hooks'))),
      get controlFiles() {
        controlFiles ??= files.map((file) => realPath(file));
        return [...controlFiles, ...rules.schemaFiles.map((file) => realPath(file))];
      },
    };
  }

  /** A server may take a relative path from its roots, from a folder on its command line, or from where it runs. */
  private basesOf({ definition: { launch }, isBuiltIn }: Server, { folders, userHome }: Places): string[] {
    const own =
      launch?.transport === 'stdio' && !isBuiltIn ? [...launch.args, '.'].map((arg) => resolve(launch.cwd, arg)) : [];
    const bases = [...new Set([...folders, ...own.filter(isFolder)])];
    return bases.length > 0 ? bases : [userHome];
  }
}
