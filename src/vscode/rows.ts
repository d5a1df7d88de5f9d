import { basename } from 'node:path';
import * as vscode from 'vscode';
import { type Failure, PosternError } from '../base/errors.ts';
import { oneLine, revealHidden } from '../base/text.ts';
import type { ConfigProblem, FileLocation } from '../config/types.ts';
import { ERROR, WARNING } from './colors.ts';

const TOOLTIP_CHARACTERS = 2000;
/** The editor takes all children of a row in one blocking step, so longer lists are split into ranges. */
const RANGE = 200;
/** How long after our first answer the editor may still be taking it in. */
const FIRST_READ_MS = 500;

/** One row of a tree, as plain data. What costs anything to make is a function, called when it is looked at. */
export interface Row {
  /** Keeps the selection and what is expanded with this row when others come before it. Unique in its view. */
  key?: string;
  label: string;
  description?: string;
  icon?: string;
  /** The icon's theme colour. */
  color?: string;
  /** Read out after the label, for what only the icon shows. */
  spoken?: string;
  /** The words that menus match. */
  context?: string;
  command?: [id: string, ...args: unknown[]];
  tooltip?: () => Tooltip;
  children?: () => Row[] | Promise<Row[]>;
  expanded?: boolean;
}

/** Markdown in which given text stays text. `appendText` would leave bare addresses to become links. */
export class Tooltip {
  private readonly blocks: string[] = [];

  title(text: string, note?: string): this {
    this.blocks.push(`**${escape(oneLine(text, 300))}**${note ? ` · ${escape(oneLine(note))}` : ''}`);
    return this;
  }

  text(text: string | undefined): this {
    if (text) this.blocks.push(escape(shorten(text)).replace(/\s*\n\s*/g, '  \n'));
    return this;
  }

  code(text: string | undefined): this {
    if (text) this.blocks.push(shorten(text).replace(/^/gm, '    '));
    return this;
  }

  toMarkdown(): vscode.MarkdownString {
    return new vscode.MarkdownString(this.blocks.join('\n\n'));
  }
}

function shorten(text: string): string {
  const rest = text.length > TOOLTIP_CHARACTERS ? '… (shortened)' : '';
  return revealHidden(text.slice(0, TOOLTIP_CHARACTERS)).trim() + rest;
}

function escape(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, '\\$&');
}

export function ranges<T>(items: T[], toRow: (item: T) => Row): Row[] {
  if (items.length <= RANGE) return items.map(toRow);
  return Array.from({ length: Math.ceil(items.length / RANGE) }, (_, index) => {
    const part = items.slice(index * RANGE, (index + 1) * RANGE);
    return {
      label: `${index * RANGE + 1}–${index * RANGE + part.length}`,
      description: `${toRow(part[0]!).label} … ${toRow(part.at(-1)!).label}`,
      icon: 'list-flat',
      children: () => part.map(toRow),
    };
  });
}

export function dateAndTime(time: string | number): string {
  return new Date(time).toLocaleString(vscode.env.language);
}

export function placeOf({ file, line }: FileLocation): string {
  return `${vscode.workspace.asRelativePath(file)}:${line}`;
}

export function openLine({ file, line }: FileLocation): Row['command'] {
  const start = new vscode.Position(Math.max(0, line - 1), 0);
  return ['vscode.open', vscode.Uri.file(file), { selection: new vscode.Range(start, start) }];
}

export function problemRow(problem: ConfigProblem, severity: 'error' | 'warning' = 'error'): Row {
  return {
    label: problem.message,
    description: `${basename(problem.file)}:${problem.line}`,
    icon: severity,
    color: severity === 'error' ? ERROR : WARNING,
    spoken: severity,
    command: openLine(problem),
    tooltip: () => new Tooltip().text(problem.message).text(placeOf(problem)),
  };
}

/** A failure's cause, and under it the next step. */
export function failureRows({ message, suggestion }: Failure, command?: Row['command']): Row[] {
  const tooltip = (): Tooltip => new Tooltip().text(message).text(suggestion);
  return [
    { label: message, icon: 'error', color: ERROR, spoken: 'error', command, tooltip },
    { label: suggestion, icon: 'lightbulb', command, tooltip },
  ];
}

/** Draws rows in a view. */
export class RowProvider implements vscode.TreeDataProvider<Row> {
  private readonly changes = new vscode.EventEmitter<Row | undefined>();
  readonly onDidChangeTreeData = this.changes.event;
  private wasRead = false;

  constructor(private readonly roots: () => Row[]) {}

  /** Makes the view that the manifest has under this id. */
  createView(id: string, options?: { showCollapseAll: boolean }): vscode.TreeView<Row> {
    const view = vscode.window.createTreeView(id, { treeDataProvider: this, ...options });
    // A view that is first opened after it was made gets no size for 2 s, unless its message is set, even to the same.
    const opening = view.onDidChangeVisibility(({ visible }) => {
      if (!visible) return;
      opening.dispose();
      Object.assign(view, { message: view.message });
    });
    return view;
  }

  /** Draws one row and all under it again, or else the whole view. */
  redraw(row?: Row): void {
    this.changes.fire(row);
  }

  async getChildren(row?: Row): Promise<Row[]> {
    if (!this.wasRead) this.guardFirstRead();
    try {
      return row ? ((await row.children?.()) ?? []) : this.roots();
    } catch (error) {
      return failureRows(PosternError.from(error));
    }
  }

  /** Only top-level rows are ever revealed. */
  getParent(): undefined {
    return undefined;
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
    const label = oneLine(row.label, 200);
    const item = new vscode.TreeItem(label, row.children ? (row.expanded ? Expanded : Collapsed) : None);
    item.id = row.key;
    item.description = row.description && oneLine(row.description);
    item.contextValue = row.context;
    item.accessibilityInformation = { label: [label, row.spoken, item.description].filter(Boolean).join(', ') };
    if (row.icon)
      item.iconPath = new vscode.ThemeIcon(row.icon, row.color ? new vscode.ThemeColor(row.color) : undefined);
    if (row.command) item.command = { title: 'Open', command: row.command[0], arguments: row.command.slice(1) };
    return item;
  }

  resolveTreeItem(item: vscode.TreeItem, row: Row): vscode.TreeItem {
    item.tooltip = (row.tooltip?.() ?? new Tooltip().text(row.label)).toMarkdown();
    return item;
  }

  /** A redraw that crosses the editor's first read of a view is lost, and leaves the old rows. So it is repeated. */
  private guardFirstRead(): void {
    this.wasRead = true;
    let crossed = false;
    const listener = this.changes.event(() => (crossed = true));
    setTimeout(() => {
      listener.dispose();
      if (crossed) this.redraw();
    }, FIRST_READ_MS);
  }
}
