import { isObject, type JsonObject } from '../base/json.ts';
import { oneLine } from '../base/text.ts';
import type { ElicitParams, ElicitResult } from '../mcp/types.ts';
import { openInBrowser } from './browser.ts';
import { askLine, say } from './terminal.ts';

type Value = NonNullable<ElicitResult['content']>[string];

interface Choice {
  value: string;
  title: string;
}

let lastTurn: Promise<unknown> = Promise.resolve();

/** Puts a server's question to the person at the terminal. Ending the input cancels it. */
export function elicitInTerminal(server: string, params: ElicitParams, signal: AbortSignal): Promise<ElicitResult> {
  // Two questions at once would both take the same typed line.
  const turn = lastTurn.then(() => ask(server, params, signal));
  lastTurn = turn.catch(() => undefined);
  return turn;
}

async function ask(server: string, params: ElicitParams, signal: AbortSignal): Promise<ElicitResult> {
  if (signal.aborted) return { action: 'cancel' };
  // Quoted line by line, so that a server's words can't pass for ours.
  say(`${server} asks:\n${params.message.replace(/^/gm, '  | ')}\n`);
  if (params.mode === 'url') return offerPage(params.url, signal);

  const begin = await decide('Answer? [y/N] ', signal);
  if (begin !== 'accept') return { action: begin };
  const { properties, required = [] } = params.requestedSchema;
  const answers: Array<[string, Value]> = [];
  for (const [name, schema] of Object.entries(properties)) {
    const answer = await askField(name, schema as JsonObject, required.includes(name), signal);
    if (!answer) return { action: 'cancel' };
    if (answer.value !== undefined) answers.push([name, answer.value]);
  }
  const content = Object.fromEntries(answers);
  if (answers.length === 0) return { action: 'accept', content };
  say(JSON.stringify(content, undefined, 2));
  const action = await decide(`Send this to ${oneLine(server)}? [y/N] `, signal);
  return action === 'accept' ? { action, content } : { action };
}

async function offerPage(address: string, signal: AbortSignal): Promise<ElicitResult> {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    say(`Declined, because this is not a web address: ${oneLine(address)}`);
    return { action: 'decline' };
  }
  say(`  ${url.href}\n`);
  const action = await decide(`Open this page at ${url.host} in your browser? [y/N] `, signal);
  if (action === 'accept') openInBrowser(url);
  return { action };
}

async function decide(question: string, signal: AbortSignal): Promise<ElicitResult['action']> {
  const answer = await askLine(question, signal);
  if (answer === undefined) return 'cancel';
  return /^y(es)?$/i.test(answer.trim()) ? 'accept' : 'decline';
}

/** Asks until the answer fits the schema. Resolves to nothing when the input ends. */
async function askField(
  name: string,
  schema: JsonObject,
  required: boolean,
  signal: AbortSignal,
): Promise<{ value?: Value } | undefined> {
  const { compileSchema } = await import('../base/schema.ts');
  const validate = await compileSchema(schema);
  const choices = choicesOf(schema);
  if (typeof schema.description === 'string') say(oneLine(schema.description, 400));
  choices.forEach(({ title }, index) => say(`  ${index + 1}. ${oneLine(title)}`));

  const hints = [
    schema.type === 'boolean' && 'y/n',
    schema.type === 'array' && 'with commas',
    schema.format,
    schema.default === undefined ? !required && 'optional' : `default ${JSON.stringify(schema.default)}`,
  ].filter((hint) => typeof hint === 'string');
  const label = typeof schema.title === 'string' ? schema.title : name;
  const question = `${oneLine(label)}${hints.length > 0 ? ` (${oneLine(hints.join(', '))})` : ''}: `;
  for (;;) {
    const text = await askLine(question, signal);
    if (text === undefined) return undefined;
    const value = text.trim() === '' ? (schema.default as Value | undefined) : parseAnswer(text, schema.type, choices);
    if (value === undefined && !required) return {};
    const problem = value === undefined ? 'An answer is needed.' : validate(value)[0]?.message;
    if (problem === undefined) return { value };
    say(`  ${oneLine(problem, 400)}`);
  }
}

/** What does not parse stays text, so that the schema words the complaint. */
function parseAnswer(text: string, type: unknown, choices: Choice[]): Value {
  const word = text.trim();
  // The number in the list comes first, since that is what the user sees.
  const choose = (typed: string): string =>
    (choices[Number(typed) - 1] ?? choices.find(({ title }) => title === typed))?.value ?? typed;
  if (type === 'array')
    return [
      ...new Set(
        word
          .split(/\s*,\s*/)
          .filter(Boolean)
          .map(choose),
      ),
    ];
  if (choices.length > 0) return choose(word);
  if (type === 'boolean' && /^(y|yes|true|n|no|false)$/i.test(word)) return /^[yt]/i.test(word);
  if ((type === 'number' || type === 'integer') && Number.isFinite(Number(word))) return Number(word);
  return text;
}

function choicesOf(schema: JsonObject): Choice[] {
  const listing = isObject(schema.items) ? schema.items : schema;
  const titled = (listing.oneOf ?? listing.anyOf) as Array<{ const: string; title: string }> | undefined;
  if (titled) return titled.map((option) => ({ value: option.const, title: option.title }));
  const titles = listing.enumNames as string[] | undefined;
  return ((listing.enum ?? []) as string[]).map((value, index) => ({ value, title: titles?.[index] ?? value }));
}
