import { finished } from 'node:stream';
import { parseArgs } from 'node:util';
import { ERROR_CODES, messageOf, PosternError } from '../base/errors.ts';
import { posternHome } from '../base/home.ts';
import { VERSION } from '../base/version.ts';
import type { Host } from '../host/host.ts';
import type { Command, CommandContext } from './command.ts';
import { helpOn, overview, usageOf } from './help.ts';
import { openHost } from './openHost.ts';
import { print, printFailure, watchOutput } from './output.ts';
import { COMMANDS } from './table.ts';

const COMMON_OPTIONS = {
  json: { type: 'boolean' },
  capture: { type: 'string' },
  config: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean' },
} as const;

const interrupted = new AbortController();
let opened: Promise<Host> | undefined;

async function run(argv: string[], json: boolean): Promise<number> {
  // The common options may come before the command's name.
  const { tokens, values: common } = parseArgs({
    args: argv,
    options: COMMON_OPTIONS,
    strict: false,
    allowPositionals: true,
    tokens: true,
  });
  const first = tokens.find((token) => token.kind === 'positional');
  const topic = first?.value === 'help' ? argv[first.index + 1] : undefined;
  if (topic !== undefined && Object.hasOwn(COMMANDS, topic)) return run([topic, '--help'], json);
  if (!first || first.value === 'help') {
    if (!first && !common.help && !common.version) throw new PosternError('usage', 'Name a command.', overview());
    print(false, undefined, () => (common.version ? VERSION : overview()));
    return 0;
  }
  const name = first.value;
  if (!Object.hasOwn(COMMANDS, name)) {
    throw new PosternError('usage', `There is no command ${JSON.stringify(name)}.`, 'See postern --help.');
  }
  const { command } = await COMMANDS[name]!.load();
  const { values, positionals } = parse(name, command, argv.toSpliced(first.index, 1));
  if (values.help) {
    const help = await helpOn(name, command);
    print(false, undefined, () => help);
    return 0;
  }
  const [least, most] = command.positionals;
  if (positionals.length < least || positionals.length > most) {
    throw new PosternError('usage', `Too ${positionals.length < least ? 'few' : 'many'} arguments.`, usageOf(name));
  }
  const home = posternHome();
  const context: CommandContext = {
    positionals,
    values,
    json,
    home,
    signal: interrupted.signal,
    host: (overrides) => (opened ??= openHost(context, overrides)),
    print: (data, text) => print(json, data, text),
  };
  return (await command.run(context)) ?? 0;
}

function parse(name: string, command: Command, args: string[]): Pick<CommandContext, 'values' | 'positionals'> {
  const config = { options: { ...command.options, ...COMMON_OPTIONS }, allowPositionals: true };
  // The strict parser takes a value such as `-method:ping` only when it is joined to its option.
  const words = [...args];
  const given = new Set<string>();
  for (const token of parseArgs({ ...config, args, strict: false, tokens: true }).tokens.toReversed()) {
    if (token.kind !== 'option' || token.value === undefined) continue;
    if (given.has(token.name) && !command.options?.[token.name]?.multiple) {
      throw new PosternError('usage', `--${token.name} is given twice, and takes one value.`, usageOf(name));
    }
    given.add(token.name);
    if (!token.inlineValue && !token.value.startsWith('--')) {
      words.splice(token.index, 2, `--${token.name}=${token.value}`);
    }
  }
  try {
    return parseArgs({ ...config, args: words });
  } catch (error) {
    throw new PosternError('usage', messageOf(error), usageOf(name));
  }
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  // A gateway ends its output, and a further write would fail at once, with its last answers still unread.
  return new Promise((done) =>
    stream.writableEnded ? finished(stream, { readable: false }, done) : stream.write('', done),
  );
}

async function main(): Promise<void> {
  const argv = process.argv.slice(2);
  const json = argv.slice(0, argv.includes('--') ? argv.indexOf('--') : undefined).includes('--json');
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupted.abort());
  let lostOutput: PosternError | undefined;
  watchOutput((failure) => {
    lostOutput ??= failure;
    interrupted.abort();
  });
  const fail = (error: unknown, asJson: boolean): number => {
    const failure = PosternError.from(error);
    printFailure(asJson, failure.toJSON());
    return ERROR_CODES[failure.code];
  };
  let status = await run(argv, json).catch((error: unknown) => fail(error, json));
  const host = await opened?.catch(() => undefined);
  await host?.close().catch((error: unknown) => (status ||= fail(error, false)));
  await flushed(process.stdout);
  if (lostOutput) status = fail(lostOutput, false);
  await flushed(process.stderr);
  process.exit(status);
}

void main();
