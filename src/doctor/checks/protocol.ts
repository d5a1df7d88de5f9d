import { count } from '../../base/text.ts';
import type { ProbeMethod } from '../../host/probe.ts';
import { METHOD_NOT_FOUND } from '../../mcp/session/failures.ts';
import { LISTS } from '../../mcp/session/lists.ts';
import type { Greeting } from '../handshake.ts';
import { howItWent, objectOf, type Visit } from '../visit.ts';
import { itemsOf, type Walk } from './lists.ts';

const INVALID_PARAMS = -32602;
const TURN_MS = 300;

type Check = () => Promise<void>;

/**
 * Asks what a client may ask and a careless server gets wrong. Each question has a short turn to itself, so that a
 * crash has one suspect, and after that the silences overlap.
 */
export async function checkProtocol(visit: Visit, greeting: Greeting, walks: Walk[]): Promise<void> {
  const checks = [
    ...(greeting.modern ? [] : [() => checkPing(visit)]),
    ...idChecks(visit, greeting, walks),
    ...declaredChecks(visit, greeting, walks),
    ...walks.filter(({ paged }) => paged).map((walk) => () => checkCursor(visit, walk)),
    () => checkUnknownMethod(visit),
    ...undeclaredChecks(visit, greeting),
  ];
  const running: Promise<void>[] = [];
  for (const check of checks) {
    if (visit.fatal) break;
    const work = check();
    running.push(work);
    await visit.probe.within(TURN_MS, work);
  }
  await Promise.all(running);
}

async function checkPing(visit: Visit): Promise<void> {
  const outcome = await visit.ask('ping');
  if (!outcome.result) visit.note('ping', `ping ${howItWent(outcome)}`, outcome);
}

/** A request that has worked with an ordinary id is sent again with another. */
function idChecks(visit: Visit, { modern }: Greeting, walks: Walk[]): Check[] {
  const method = modern ? 'server/discover' : workingList(walks);
  return ['doctor', '90000', 0].map((id) => async () => {
    if (!method && !(await visit.ask('ping')).result) return;
    const outcome = await visit.ask(method ?? 'ping', { id });
    const message = `${outcome.method} works, but with the id ${JSON.stringify(id)} it ${howItWent(outcome)}`;
    if (!outcome.result) visit.note('request-id', message, outcome);
  });
}

async function checkUnknownMethod(visit: Visit): Promise<void> {
  const outcome = await visit.ask('postern/no-such-method');
  if (outcome.error?.code === METHOD_NOT_FOUND) return;
  visit.note('unknown-method', `A method that does not exist ${howItWent(outcome)}`, outcome);
}

async function checkCursor(visit: Visit, { name }: Walk): Promise<void> {
  const outcome = await visit.ask(LISTS[name].method, { params: { cursor: 'no such cursor' } });
  if (outcome.error?.code === INVALID_PARAMS) return;
  visit.note('invalid-cursor', `${outcome.method} with a made-up cursor ${howItWent(outcome)}`, outcome);
}

/** Any answer but "no such method" shows that the feature is there. */
function declaredChecks(visit: Visit, { modern, capabilities }: Greeting, walks: Walk[]): Check[] {
  const first = (list: Walk['name']): Record<string, unknown> | undefined =>
    walks.find(({ name }) => name === list)?.items[0]?.item;
  const uri = first('resources')?.uri;
  const completion = {
    ref: { type: 'ref/prompt', name: first('prompts')?.name ?? 'none' },
    argument: { name: 'none', value: '' },
  };
  const features: Array<[declared: unknown, name: string, method: ProbeMethod, params: Record<string, unknown>]> = [
    [capabilities.completions, 'completions', 'completion/complete', completion],
    [!modern && capabilities.logging, 'logging', 'logging/setLevel', { level: 'error' }],
    [
      !modern && uri && objectOf(capabilities.resources).subscribe,
      'resources.subscribe',
      'resources/subscribe',
      { uri },
    ],
  ];
  return features
    .filter(([declared]) => declared)
    .map(([, name, method, params]) => async () => {
      const outcome = await visit.ask(method, { params });
      if (outcome.error?.code !== METHOD_NOT_FOUND) return;
      visit.note('missing-capability', `It declares "${name}", but ${method} ${howItWent(outcome)}`, outcome);
    });
}

function undeclaredChecks(visit: Visit, { capabilities }: Greeting): Check[] {
  return (['tools', 'prompts', 'resources'] as const)
    .filter((name) => !capabilities[name])
    .map((name) => async () => {
      const outcome = await visit.ask(LISTS[name].method);
      const { length } = itemsOf(outcome, name);
      const message = `It lists ${count(length, LISTS[name].noun)}, but does not declare "${name}".`;
      if (length > 0) visit.note('undeclared-capability', message, outcome);
    });
}

function workingList(walks: Walk[]): ProbeMethod | undefined {
  const [quickest] = walks.filter(({ works }) => works).sort((a, b) => a.items.length - b.items.length);
  return quickest && LISTS[quickest.name].method;
}
