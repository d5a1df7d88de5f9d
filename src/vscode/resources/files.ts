import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { digestOf } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';
import type { Disposable } from '../../base/events.ts';
import type { ReadResourceResult } from '../../mcp/types.ts';
import type { Editor } from '../editor.ts';
import { plainMessage, showFailure } from '../notify.ts';
import { safeSegment } from './fileName.ts';

export const SCHEME = 'postern-resource';

const ADDRESSES = 'resourceAddresses.v1';
const REMEMBERED = 200;
/** The pause between two reads of a resource that keeps changing. */
const REREAD_PAUSE_MS = 250;

export type Content = ReadResourceResult['contents'][number];

/** One of the contents that reading `uri` gives. */
export interface Address {
  server: string;
  uri: string;
  part: number;
}

interface OpenFile {
  document: vscode.Uri;
  address: Address;
  bytes: Uint8Array;
  mtime: number;
  subscription: Disposable;
  stale?: boolean;
  reading?: Promise<void>;
}

/**
 * Resources as read-only files, which lets the editor's previews show images too. Those drop a URI's query, so the
 * authority is a key to the address, and the addresses are kept for the tabs that a reload restores.
 */
export class ResourceFiles implements vscode.FileSystemProvider {
  private readonly files = new Map<string, OpenFile>();
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;

  constructor(private readonly editor: Editor) {}

  /** Makes a file of content that was just read. */
  async hold(address: Address, name: string, content: Content): Promise<vscode.Uri> {
    const key = digestOf(address).slice(0, 16);
    const others = this.addresses().filter(([other]) => other !== key);
    await this.editor.context.workspaceState.update(ADDRESSES, [[key, address], ...others].slice(0, REMEMBERED));
    const path = `/${safeSegment(address.server)}/${name}`;
    return this.store(vscode.Uri.from({ scheme: SCHEME, authority: key, path }), address, content).document;
  }

  /** Forgets a file and ends its subscription. */
  release(document: vscode.Uri): void {
    this.files.get(document.authority)?.subscription.dispose();
    this.files.delete(document.authority);
  }

  updated(server: string, uri: string): void {
    for (const file of this.files.values()) {
      if (file.address.server === server && file.address.uri === uri) this.reread(file);
    }
  }

  async refresh(document: vscode.Uri): Promise<OpenFile> {
    const address = this.addresses().find(([key]) => key === document.authority)?.[1];
    if (!address) throw new PosternError('not_found', 'This tab is out of date.', 'Open the resource again.');
    return this.store(document, address, await this.read(address));
  }

  async stat(document: vscode.Uri): Promise<vscode.FileStat> {
    // Breadcrumbs and other extensions also ask about the folders above a file, and about files beside it.
    if (document.path.split('/').length < 3) return { type: vscode.FileType.Directory, ctime: 0, mtime: 0, size: 0 };
    const { bytes, mtime } = await this.file(document);
    return { type: vscode.FileType.File, ctime: 0, mtime, size: bytes.length };
  }

  async readFile(document: vscode.Uri): Promise<Uint8Array> {
    return (await this.file(document)).bytes;
  }

  readDirectory = (): [] => [];
  watch = (): vscode.Disposable => vscode.Disposable.from();
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;

  private addresses(): Array<[key: string, address: Address]> {
    return this.editor.context.workspaceState.get(ADDRESSES, []);
  }

  private async file(document: vscode.Uri): Promise<OpenFile> {
    const file = this.files.get(document.authority);
    if (file?.document.path === document.path) return file;
    if (file || !hasTab(document)) throw vscode.FileSystemError.FileNotFound(document);
    return this.refresh(document).catch((error: unknown) => {
      const { message, suggestion } = PosternError.from(error);
      throw vscode.FileSystemError.Unavailable(plainMessage(`${message} ${suggestion}`));
    });
  }

  private async read({ server, uri, part }: Address): Promise<Content> {
    const content = (await this.editor.host.readResource(server, uri)).contents[part];
    if (!content) throw noContent(uri);
    return content;
  }

  private store(document: vscode.Uri, address: Address, content: Content): OpenFile {
    const bytes = 'text' in content ? Buffer.from(content.text) : Buffer.from(content.blob, 'base64');
    const known = this.files.get(document.authority);
    if (known) {
      // The editor reloads only a file whose time has moved on.
      Object.assign(known, { document, bytes, mtime: Math.max(Date.now(), known.mtime + 1) });
      this.changes.fire([{ type: vscode.FileChangeType.Changed, uri: document }]);
      return known;
    }
    const subscription = this.editor.host.watchResource(address.server, address.uri);
    const file = { document, address, bytes, mtime: Date.now(), subscription };
    this.files.set(document.authority, file);
    return file;
  }

  /** One read at a time, however many updates come, and the last read follows the last update. */
  private reread(file: OpenFile): void {
    const isOpen = (): boolean => this.files.get(file.document.authority) === file;
    const catchUp = async (): Promise<void> => {
      while (file.stale && isOpen()) {
        file.stale = false;
        const content = await this.read(file.address);
        if (isOpen()) this.store(file.document, file.address, content);
        await sleep(REREAD_PAUSE_MS);
      }
    };
    file.stale = true;
    file.reading ??= catchUp()
      .catch(showFailure)
      .finally(() => (file.reading = undefined));
  }
}

export function noContent(uri: string): PosternError {
  return new PosternError('not_found', `The server sent no content for ${uri}.`, "See the server's log for why.");
}

export function documentOf({ input }: vscode.Tab): vscode.Uri | undefined {
  const uri = input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom ? input.uri : undefined;
  return uri?.scheme === SCHEME ? uri : undefined;
}

export function hasTab(document: vscode.Uri): boolean {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.some((tab) => documentOf(tab)?.toString() === document.toString());
}

function refuse(document: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(document);
}
