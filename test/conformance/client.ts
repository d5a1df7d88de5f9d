// The client under test: the real Host, with a user who agrees to everything and uses all that a server offers.
import { openHost, USER } from '../support/host.ts';
import { scratch } from '../support/scratch.ts';

const url = process.argv.at(-1);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const EXAMPLES = { string: 'text', number: 2, integer: 2, boolean: true };

const shell = {
  approve: async () => ({ choice: 'once' }),
  elicit: async (_server, { requestedSchema }) => ({ action: 'accept', content: fillIn(requestedSchema) }),
  browser: () => ({ open: async (page) => (await fetch(page)).ok }),
};

/** Fills in only what is required. */
function fillIn({ properties = {}, required = [] }) {
  return Object.fromEntries(required.map((name) => [name, EXAMPLES[properties[name].type] ?? 'text']));
}

async function main() {
  const box = scratch();
  try {
    const oauth = {
      clientId: context.client_id,
      clientSecret: context.client_secret,
      clientMetadataUrl: 'https://conformance-test.local/client-metadata.json',
    };
    box.servers({ suite: { url, oauth } });
    const host = openHost(box, shell);
    const { tools, resources, prompts } = await host.servers.start('suite');

    const calls = context.toolCalls ?? tools.map(({ name, inputSchema }) => ({ name, arguments: fillIn(inputSchema) }));
    for (const call of calls) {
      // One call has null for an optional boolean. The host refuses that as invalid, so it is left out.
      const args = Object.fromEntries(Object.entries(call.arguments).filter(([, value]) => value !== null));
      await host.callTool({ server: 'suite', tool: call.name, args, caller: USER }).catch((error) => {
        // A mock that only tests listing has no tools/call.
        if (!error.message.endsWith('-32601: Method not found')) throw error;
      });
    }
    for (const { uri } of resources) await host.readResource('suite', uri);
    for (const { name } of prompts) await host.getPrompt('suite', name, {});
  } finally {
    await box.remove();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
