import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { errnoOf, messageOf, PosternError } from '../base/errors.ts';
import { compileSchema, describeFields, type Validator } from '../base/schema.ts';
import { Underway } from '../base/underway.ts';
import { withholding, type Withheld } from '../policy/withheld.ts';
import { patchTool } from './applyPatch.ts';
import { CheckTools, type CheckSettings } from './checks/tools.ts';
import type { Folders } from './folders.ts';
import { gitTools } from './git.ts';
import { readTools } from './read.ts';
import { Ripgrep } from './ripgrep.ts';
import { searchTools } from './search.ts';
import { symbolTools } from './symbols/tools.ts';
import { SHOWS_ALL, type Shows, type ToolCall, type WorkspaceTool } from './tool.ts';

/** Said whether or not a file was left out, or it would tell what those files hold. */
const WITHHELD_NOTE = "\nAny file that the user's rules keep from this call is left out.";

type Request = Omit<ToolCall, 'shows'> & { withheld?: Withheld };

export interface ToolboxOptions {
  checks: CheckSettings;
  /** The folder of tree-sitter and its grammars. */
  grammars: string;
  /** Where a copy of ripgrep may be installed. */
  installations: string[];
}

/** The tools, and what the client was last told of them. */
export class Toolbox {
  private readonly fixed: WorkspaceTool[];
  private readonly checks: CheckTools;
  private readonly validators = new Map<string, Promise<Validator>>();
  private readonly calls = new Underway();
  private reads = 0;
  private listed: Tool[] | undefined;
  private announced: string | undefined;

  constructor(
    private readonly folders: Folders,
    { checks, grammars, installations }: ToolboxOptions,
  ) {
    const ripgrep = new Ripgrep(folders, installations);
    this.checks = new CheckTools(folders, checks);
    this.fixed = [
      ...symbolTools(folders, ripgrep, grammars, () => this.reads > 0),
      ...searchTools(folders, ripgrep),
      ...readTools(folders),
      patchTool(folders),
      ...gitTools(folders),
    ];
  }

  list(): Tool[] {
    this.listed = this.checks.current().map(({ definition }) => definition);
    this.announced = JSON.stringify(this.listed);
    return [...this.fixed.map(({ definition }) => definition), ...this.listed];
  }

  /** True once for each change to the commands since the tools were listed. */
  hasChanged(): boolean {
    const before = this.announced;
    if (before !== undefined)
      this.announced = JSON.stringify(this.checks.current().map(({ definition }) => definition));
    return this.announced !== before;
  }

  find(name: string): WorkspaceTool | undefined {
    const named = ({ definition }: WorkspaceTool): boolean => definition.name === name;
    return this.fixed.find(named) ?? this.checks.current().find(named);
  }

  async call(tool: WorkspaceTool, args: unknown, call: Request): Promise<CallToolResult> {
    const weight = Number(tool.definition.annotations?.readOnlyHint);
    const running = this.calls.track(this.run(tool, args, call));
    this.reads += weight;
    try {
      return await running;
    } finally {
      this.reads -= weight;
    }
  }

  /** Resolves when every call has ended, and with it every process that it started. */
  settled(): Promise<void> {
    return this.calls.settled();
  }

  private async run(tool: WorkspaceTool, args: unknown, call: Request): Promise<CallToolResult> {
    const { name, inputSchema } = tool.definition;
    try {
      const key = JSON.stringify(inputSchema);
      if (!this.validators.has(key)) this.validators.set(key, compileSchema(inputSchema));
      const fields = (await this.validators.get(key)!)(args);
      if (fields.length > 0) {
        throw new PosternError('invalid_arguments', `${describeFields(fields, 'The arguments')}.`, 'Correct them.');
      }
      const shown = call.shown ?? this.listed?.find((listed) => listed.name === name)?.description;
      const withheld = tool.searches && call.withheld;
      const shows = withheld ? await this.showsAllBut(withheld) : SHOWS_ALL;
      const answer = await tool.run(args as never, { ...call, shown, shows });
      const { text, isError } = typeof answer === 'string' ? { text: answer, isError: false } : answer;
      return { content: [{ type: 'text', text: withheld ? text + WITHHELD_NOTE : text }], ...(isError && { isError }) };
    } catch (error) {
      return { content: [{ type: 'text', text: explain(error) }], isError: true };
    }
  }

  private async showsAllBut(withheld: Withheld): Promise<Shows> {
    const withholds = await withholding(withheld);
    const known = new Map<string, boolean>();
    return (file) => {
      if (!known.has(file)) known.set(file, !withholds(file, this.folders.fromRoot(file)));
      return known.get(file)!;
    };
  }
}

export function explain(error: unknown): string {
  if (!(error instanceof PosternError) && errnoOf(error)) return messageOf(error);
  const { message, suggestion } = PosternError.from(error);
  return `${message}\n${suggestion}`;
}
