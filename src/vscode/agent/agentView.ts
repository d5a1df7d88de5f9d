import * as vscode from 'vscode';
import type { AgentIntent, Desk } from '../../../webview/agent/messages.ts';
import type { TaskEvent, TaskInput } from '../../agent/types.ts';
import { type Failure, PosternError } from '../../base/errors.ts';
import type { Editor } from '../editor.ts';
import { modelOf } from '../models/open.ts';
import { pickModel } from '../models/pick.ts';
import { type ModelRef, nameOf, SavedModels } from '../models/saved.ts';
import { confirm } from '../notify.ts';
import { AgentPage } from './agentPage.ts';
import { askPrompt, askResource } from './attachments.ts';
import { CurrentTask } from './currentTask.ts';
import { Draft } from './draft.ts';
import { pickTask } from './earlierTasks.ts';
import { followLink } from './links.ts';

/** What the user can do in the Agent view. A task goes on while the view is hidden or closed. */
export class AgentView {
  private readonly current: CurrentTask;
  private readonly saved: SavedModels;
  private readonly draft = new Draft();
  private readonly page: AgentPage;
  private readonly restored: Promise<void>;
  /** Kept here, so that a choice made in another window never redirects the task in this one. */
  private model: ModelRef | undefined;
  private failure: Failure | undefined;
  /** What is being sent, until the task has taken it. */
  private sending: TaskInput | undefined;

  constructor(private readonly editor: Editor) {
    this.saved = new SavedModels(editor.host.options.home);
    this.current = new CurrentTask(editor);
    this.restored = this.reporting(async () => {
      this.model = this.saved.read().chosen;
    }).then(() => this.reporting(() => this.current.restore()));
    this.page = new AgentPage(this.current, {
      restored: this.restored,
      desk: () => this.desk(),
      act: (intent) => this.act(intent),
    });
    this.current.onEvent((event) => this.releaseDraft(event));
    editor.context.subscriptions.push(
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.page.drawDesk()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.page.drawDesk()),
    );
  }

  attach(view: vscode.WebviewView): void {
    this.page.attach(this.editor.context, view);
  }

  async newTask(): Promise<void> {
    await this.open(undefined);
    await this.focus();
  }

  async showTasks(): Promise<void> {
    const { agent } = this.current;
    const picked = await pickTask(await agent.list());
    if (!picked) return;
    if (!picked.remove) return this.open(picked.id).then(() => this.focus());
    await agent.remove(picked.id);
    if (picked.id === this.current.task.state.id) await this.current.open();
    else this.page.catchUp();
    return this.showTasks();
  }

  stop(): Promise<void> {
    return this.current.stop();
  }

  /** Resolves to whether one was chosen. */
  async chooseModel(): Promise<boolean> {
    await this.restored;
    try {
      const picked = await pickModel(this.editor.host, this.model);
      if (!picked) return false;
      this.model = picked;
      this.failure = undefined;
      await this.saved.choose(picked);
      return true;
    } finally {
      this.model = this.saved.latest(this.model);
      this.page.drawDesk();
    }
  }

  async attachResource(row?: unknown): Promise<void> {
    const resource = await askResource(this.editor.host, row);
    if (!resource) return;
    this.draft.addResource(resource);
    this.failure = undefined;
    await this.focus();
  }

  /** The prompt waits in the input box, where the user can add to it. */
  async startFromPrompt(row?: unknown, fresh = true): Promise<void> {
    const prompt = await askPrompt(this.editor.host, row);
    if (!prompt || (fresh && !(await this.open(undefined)))) return;
    this.draft.prompt = prompt;
    this.failure = undefined;
    await this.focus();
  }

  close(): Promise<void> {
    this.page.detach();
    return this.current.stop(new PosternError('cancelled', 'The window closed while the task ran.', 'Resume it.'));
  }

  private act(intent: AgentIntent): unknown {
    switch (intent.type) {
      case 'send':
        return this.run(this.draft.with(intent.text));
      case 'resume':
        return this.run(undefined);
      case 'stop':
        return this.stop();
      case 'chooseModel':
        return this.chooseModelHere();
      case 'attach':
        return this.attachResource();
      case 'usePrompt':
        return this.startFromPrompt(undefined, false);
      case 'detach':
        this.draft.remove(intent.index);
        this.failure = undefined;
        return this.page.drawDesk();
      case 'openTask':
        return this.open(intent.id);
      default:
        return followLink(this.current.task, intent);
    }
  }

  private async run(input: TaskInput | undefined): Promise<void> {
    if (!this.saved.latest(this.model)) await this.chooseModelHere();
    const { current } = this;
    const model = (this.model = this.saved.latest(this.model));
    if (!model || current.busy) return;
    this.failure = undefined;
    this.sending = input;
    const open = (): ReturnType<typeof modelOf> => modelOf(this.editor.host, model, "You gave Postern's agent a task.");
    const ended = this.reporting(() => current.run(open, input));
    this.page.drawDesk();
    await ended;
    this.page.drawDesk();
  }

  private releaseDraft(event: TaskEvent): void {
    if (!this.sending || event.type !== 'entry' || event.entry.kind !== 'user') return;
    this.draft.release(this.sending);
    this.page.drawDesk();
    this.page.post({ type: 'sent', text: this.sending.text ?? '' });
    this.sending = undefined;
  }

  /** Resolves to false if the user keeps the task that is running. */
  private async open(id: string | undefined): Promise<boolean> {
    await this.restored;
    if (this.current.busy) {
      if (id === this.current.task.state.id) return true;
      const detail = 'You can resume it later from Earlier Tasks.';
      if (!(await confirm('Stop the task that is running?', detail, 'Stop'))) return false;
    }
    await this.current.open(id);
    this.failure = undefined;
    this.page.drawDesk();
    return true;
  }

  /** A quick pick leaves the focus in the editor area. Whoever left it unanswered may have clicked there. */
  private async chooseModelHere(): Promise<void> {
    if (await this.chooseModel()) await this.focus();
  }

  private async focus(): Promise<void> {
    this.page.drawDesk();
    await vscode.commands.executeCommand('postern.agent.focus');
    this.page.post({ type: 'focus' });
  }

  /** A failure is shown above the input box. */
  private async reporting(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const failure = PosternError.from(error).toJSON();
      if (failure.code !== 'cancelled') this.failure = failure;
    }
  }

  private desk(): Omit<Desk, 'recent'> {
    return {
      model: this.model && nameOf(this.model),
      attachments: this.draft.chips(),
      busy: this.current.busy,
      failure: this.failure,
      restricted: !vscode.workspace.isTrusted,
      folders: this.editor.host.options.folders,
    };
  }
}
