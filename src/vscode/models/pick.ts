import * as vscode from 'vscode';
import type { ModelSettings } from '../../agent/types.ts';
import type { Host } from '../../host/host.ts';
import { plainLabel } from '../notify.ts';
import { answerOf, type Picked } from '../quickPick.ts';
import { askEndpoint, removeEndpoint } from './endpoints.ts';
import { editorModels, refOf } from './listed.ts';
import { isSameModel, type ModelRef, nameOf, SavedModels } from './saved.ts';

type Item = vscode.QuickPickItem & { ref?: ModelRef; add?: ModelSettings['api'] };

const EDIT = { iconPath: new vscode.ThemeIcon('edit'), tooltip: 'Change Address, Key or Window…' };
const REMOVE = { iconPath: new vscode.ThemeIcon('trash'), tooltip: 'Remove' };
const ADDING: Item[] = [
  { label: '', kind: vscode.QuickPickItemKind.Separator },
  { add: 'openai', label: '$(add) Add an OpenAI-Compatible Endpoint…', description: 'Ollama, llama.cpp, OpenAI' },
  { add: 'anthropic', label: '$(add) Add Anthropic…' },
];

/** The one way to choose a model, for the agent and for a server's request. Endpoints are added and removed here. */
export async function pickModel(host: Host, current: ModelRef | undefined): Promise<ModelRef | undefined> {
  for (;;) {
    const picked = await show(new SavedModels(host.options.home).read().endpoints, current);
    if (!picked) return undefined;
    const { ref, add } = picked.item;
    if (add) return askEndpoint(host, add);
    if (!picked.button || !ref || !('url' in ref)) return ref;
    if (picked.button === EDIT) return askEndpoint(host, ref.api ?? 'openai', ref);
    await removeEndpoint(host, ref);
  }
}

function show(endpoints: ModelSettings[], current: ModelRef | undefined): Promise<Picked<Item> | undefined> {
  const picker = vscode.window.createQuickPick<Item>();
  const itemOf = (ref: ModelRef): Item => ({
    ref,
    label: plainLabel(nameOf(ref)),
    description: plainLabel('url' in ref ? ref.url : ref.vendor),
    iconPath: new vscode.ThemeIcon(isSameModel(ref, current) ? 'check' : 'blank'),
    buttons: 'url' in ref ? [EDIT, REMOVE] : [],
  });
  const group = (label: string, refs: ModelRef[]): Item[] =>
    refs.length === 0 ? [] : [{ label, kind: vscode.QuickPickItemKind.Separator }, ...refs.map(itemOf)];
  const fill = (editors: ModelRef[]): void => {
    picker.items = [...group('endpoints', endpoints), ...group('editor', editors), ...ADDING];
    const chosen = picker.items.find(({ ref }) => ref && isSameModel(ref, current));
    if (chosen) picker.activeItems = [chosen];
  };
  picker.title = 'Choose Model';
  picker.placeholder = "One of the editor's models, or an endpoint of your own";
  picker.matchOnDescription = picker.busy = true;
  fill([]);
  void editorModels().then((models) => {
    picker.busy = false;
    if (models.length > 0) fill(models.map(refOf));
  });
  return answerOf(picker);
}
