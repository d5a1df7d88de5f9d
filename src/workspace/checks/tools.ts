import { stripVTControlCharacters } from 'node:util';
import { PosternError } from '../../base/errors.ts';
import { isWithin } from '../../base/realPath.ts';
import { CHECK_KINDS, commandsIn, type CheckKind, type OwnChecks } from '../../base/workspaceServer.ts';
import type { Folders } from '../folders.ts';
import { CURSOR, filled, takes, text, type Answer, type ToolCall, type WorkspaceTool } from '../tool.ts';
import { commandLine, describeOffer, findOffers, type Offer } from './projects.ts';
import { RunQueue } from './queue.ts';
import { Remainders } from './remainders.ts';
import { report } from './report.ts';
import { type Confine, runCheck } from './run.ts';
import { wordsForTest } from './testCase.ts';

export interface CheckSettings {
  /** By the real path of a workspace folder. */
  own: Map<string, OwnChecks>;
  timeLimitMs: number;
  confine?: Confine;
}

interface CheckRequest {
  project?: string;
  name?: string;
  path?: string;
  cursor?: string;
}

/** A client may give up on a call that stays silent. */
const HEARTBEAT_MS = 5000;

const TOOLS: Record<CheckKind, { name: string; title: string; purpose: string }> = {
  lint: { name: 'run_linter', title: 'Run the Linter', purpose: "Runs the project's linter." },
  compile: { name: 'compile_check', title: 'Check That It Compiles', purpose: 'Compiles or type-checks the project.' },
  test: { name: 'run_tests', title: 'Run All Tests', purpose: "Runs the project's tests. Failures come first." },
  testCase: { name: 'run_test_case', title: 'Run One Test', purpose: 'Runs the tests that have a given name.' },
};

/**
 * The tools that run a project's own commands. Each description says what will run, and a call runs nothing else.
 * All four are always offered, so that a command which appears later is a change to a tool, and not a new tool.
 */
export class CheckTools {
  private readonly queues = { tests: new RunQueue(), others: new RunQueue() };
  private readonly remainders = new Remainders();

  constructor(
    private readonly folders: Folders,
    private readonly settings: CheckSettings,
  ) {}

  /** As the manifests stand now. */
  current(): WorkspaceTool[] {
    const offersOf = findOffers(this.folders, this.settings.own);
    return CHECK_KINDS.map((kind) => {
      const { name, title, purpose } = TOOLS[kind];
      const offers = offersOf(kind);
      const properties = {
        ...(kind === 'testCase' && {
          name: filled("The test's name. For Maven: Class or Class#method.", 500),
          path: text('The file that has the test, if you know it.', 4096),
        }),
        ...(offers.length > 1 && {
          project: { type: 'string', enum: offers.map(({ project }) => project), description: 'By default the first.' },
        }),
        cursor: CURSOR,
      };
      return {
        definition: {
          name,
          title,
          description:
            offers.length > 0
              ? `${purpose}\n\n${this.describe(offers)}`
              : `${purpose} This workspace has no such command.`,
          inputSchema: takes(properties, ...(kind === 'testCase' ? ['name'] : [])),
          annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: true },
        },
        run: (request: CheckRequest, call: ToolCall) => this.run(kind, request, call, this.describe(offers)),
      };
    });
  }

  private describe(offers: Offer[]): string {
    return offers.flatMap((offer) => describeOffer(this.folders, offer, offers.length > 1)).join('\n');
  }

  private async run(kind: CheckKind, request: CheckRequest, call: ToolCall, now: string): Promise<Answer> {
    if (request.cursor) return this.remainders.page(request.cursor);
    const agreed = call.shown === undefined ? now : commandsIn(call.shown).join('\n');
    this.prepare(kind, request, agreed);
    let state = '';
    const tell = (message: string): void => call.progress((state = message));
    const heartbeat = setInterval(() => tell(state), HEARTBEAT_MS);
    const onPlace = (place: number): void => tell(`Waiting for a free slot: place ${place} in the queue.`);
    try {
      return await this.queues[kind.startsWith('test') ? 'tests' : 'others'].run(call.signal, onPlace, async () => {
        // The manifest may have changed during the wait.
        const { offer, words } = this.prepare(kind, request, agreed);
        const line = commandLine(words).slice(0, 500);
        tell(`Running ${line}`);
        const run = await runCheck(
          { words, env: offer.env ?? {}, cwd: offer.folder, confine: this.settings.confine },
          this.settings.timeLimitMs,
          call.signal,
        );
        if (offer.ran?.test(stripVTControlCharacters(run.output)) === false) run.failure ??= 'no test has that name';
        return { text: report(line, run, this.remainders), isError: run.failure !== undefined };
      });
    } finally {
      clearInterval(heartbeat);
    }
  }

  private prepare(
    kind: CheckKind,
    { project, name = '', path }: CheckRequest,
    agreed: string,
  ): { offer: Offer; words: string[] } {
    const offers = findOffers(this.folders, this.settings.own)(kind);
    if (offers.length > 0 && this.describe(offers) !== agreed) {
      throw new PosternError(
        'approval_required',
        `Nothing ran, because the command has changed since this tool was listed.\n${this.describe(offers)}`,
        'List the tools again, then repeat the call, so that the user sees the new command.',
      );
    }
    const file = path ? this.folders.scopes(path)[0] : undefined;
    const offer =
      offers.find((other) => (project ? other.project === project : !file || isWithin(file, other.folder))) ??
      offers[0];
    if (!offer) {
      throw new PosternError(
        'not_found',
        'No such command was found in a manifest of npm, Python, Go, Cargo or Maven.',
        `Check that the manifest parses, or ask the user to set "${kind}" under "checks" in Postern's settings.`,
      );
    }
    return { offer, words: kind === 'testCase' ? wordsForTest(offer, name, file) : offer.words };
  }
}
