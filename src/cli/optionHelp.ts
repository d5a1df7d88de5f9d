/** What an option is for, by its usage. `COMMAND USAGE` is for one that means something else in each command. */
const OPTIONS: Record<string, string> = {
  '--args JSON': 'The arguments. @FILE reads a file, and @- standard input',
  '--yes': 'Answer one ask. It never beats a deny',
  '--force': 'Also replace files that have changed since',

  '--name NAME': "The server's name",
  'add --workspace': "Write to the workspace's file, and not to your own",
  '--env NAME=VALUE': 'An environment variable',
  '--header "NAME: VALUE"': 'An HTTP header',
  '--keep-secrets': 'Write secrets into the config file',

  'trust --yes': 'Agree without being asked',
  '--revoke': 'Take the trust away',
  'trust --sandbox': 'Confine the server',
  'trust --no-sandbox': 'Remove the sandbox that you chose',
  '--write FOLDER': 'A folder that the sandbox may write',
  '--read FOLDER': 'A hidden folder that the sandbox may read',
  '--domain NAME': 'A domain that the sandbox may reach',
  '--memory-mb N': 'The memory of each process in the sandbox',
  '--cpu-seconds N': 'The CPU time of each process in the sandbox',
  '--no-browser': 'Only print the address',

  '--reason TEXT': 'Why the call is made, for the approval and the audit',
  '--context JSON': "The call's context, such as idempotencyKey and deadlineMs",
  '--traceparent VALUE': 'The W3C trace that the call continues',

  '--model-url URL': "The base URL of the model's endpoint",
  '--model NAME': 'The model at that endpoint',
  'call --model NAME': 'The model that the server may sample',
  '--model-api openai|anthropic': 'The wire format',
  '--key-env VARIABLE': "The variable that holds the endpoint's key",
  '--context-tokens N': "The model's window",
  '--answer-tokens N': 'The most that one answer may take',
  '--model-timeout SECONDS': 'How long the model may be silent',
  '--max-steps N': 'The most requests to the model for a task',
  '--max-tokens N': 'The most tokens sent and received for a task',
  '--attach SERVER:URI': "Add a resource's text to the task",
  '--prompt SERVER:NAME': "Start from a server's prompt, with --args",
  '--resume ID': 'Go on with a task',
  '--list': 'List the tasks',
  '--remove ID': 'Delete a task',

  '--as CALLER': "The agent's name in rules and records",
  '--headless': 'Never use a window',
  '--workspace DIR': 'The workspace, in place of the current folder',
  '--no-workspace': 'Use no workspace',
  '--any-window': 'Use any window, if none has the workspace open',
  '--max-tools N': 'Above this many tools, offer a search in their place',
  '--result-tokens N': 'Give a larger result in chunks',
  '--http PORT': 'Serve Streamable HTTP, to callers with a token',
  '--bind ADDRESS': 'The IP address to listen on, in place of 127.0.0.1',
  '--allow-host NAME': 'A further name for Host and Origin',
  '--max-body MIB': 'The size of one request',
  '--rate N': "Each caller's requests a second",
  '--concurrency N': "Each caller's requests under way",
  '--max-sessions N': "Each caller's sessions and subscriptions",
  '--drain SECONDS': 'How long calls may still take after SIGTERM',

  '--checks JSON': 'Your own lint, compile and test commands',
  '--time-limit-ms N': 'How long a check may take',
  '--sandbox JSON': 'Confine the checks',
  '--editor-root FOLDER': 'An editor whose ripgrep to use',

  '--arguments': "Also export each call's arguments, masked",
  '--no-logs': 'Send spans alone',

  '--server GLOB': 'Only calls to this server',
  '--tool GLOB': 'Only calls of this tool',
  '--caller GLOB': 'Only calls by this caller',
  '--outcome OUTCOME': 'Only calls that ended so, such as error or refused',
  '--decision allow|deny': 'Only calls that were decided so',
  '--id ID': 'Only the call whose id starts so',
  '--changed': 'Only calls that changed files',
  '--since WHEN': 'From an age such as 2h, a day or a time',
  '--until WHEN': 'Up to an age, a day or a time',
  '--last N': 'Only the latest calls',
  '--trace ID': 'Show one trace as a tree',
  'audit --filter QUERY': "Terms that must all match, such as 'tool:write_* -outcome:ok'",
  '--filter QUERY': "Terms that must all match, such as 'status:error duration:>100'",
  '--undo': 'Restore every file that the plan changed',
  '--all': 'Also list the calls that have ended',
  'outbox --yes': 'With send, answer the ask of a held call',

  '--call TOOL': 'Also make one call, and check its result',
  'test --name TEXT': 'Run only the calls with this text in their name',
  'test --yes': 'Answer one ask for each call',
  '--junit FILE': 'Also write JUnit XML',

  '--task GLOB': 'Run only these tasks',
  '--save FILE': 'Write the run to this file',
  '--baseline FILE': 'Report the change from a saved run',
  '--regressions-only': 'Do not fail for a task that failed in the baseline too',
  '--allow GLOB': 'A tool of your own servers that may write',
  '--no-sandbox': "Run the checks and the model's code with all your rights",
  '--keep': "Keep each task's folder",
};

/** The option's usage and what it is for. */
export function helpOnOption(command: string, option: string): [usage: string, meaning: string] {
  const entries = Object.entries(OPTIONS);
  const startingWith = (start: string): [string, string] | undefined =>
    entries.find(([usage]) => `${usage} `.startsWith(`${start} `));
  const [usage, meaning] = startingWith(`${command} --${option}`) ?? startingWith(`--${option}`) ?? [`--${option}`, ''];
  return [usage.slice(usage.indexOf('--')), meaning];
}
