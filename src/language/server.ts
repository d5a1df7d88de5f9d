import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import {
  type CodeAction,
  CodeActionKind,
  type CodeActionParams,
  CodeLensRefreshRequest,
  type Connection,
  type Diagnostic,
  type InitializeResult,
  type TextDocumentPositionParams,
  TextDocuments,
  TextDocumentSyncKind,
} from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { messageOf } from '../base/errors.ts';
import { formatBytes } from '../base/text.ts';
import { MAX_PARSED_BYTES } from '../config/document.ts';
import { checkCalls } from './checkCalls.ts';
import { checkPolicy } from './checkPolicy.ts';
import { checkCommands, checkSecrets } from './checkServers.ts';
import { type OwnFile, ownFile } from './files.ts';
import { Knowledge } from './knowledge.ts';
import { lensesOf } from './lenses.ts';
import { type StartOptions, UPDATE, type Update } from './protocol.ts';
import { diagnostic, type Finding, NOTE, Source } from './source.ts';
import { Suggestions } from './suggest.ts';

const TYPING_PAUSE_MS = 200;
const MAX_DIAGNOSTICS = 500;

const CAPABILITIES: InitializeResult['capabilities'] = {
  textDocumentSync: TextDocumentSyncKind.Incremental,
  completionProvider: { triggerCharacters: ['"', ':'] },
  hoverProvider: true,
  codeLensProvider: {},
  codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix] },
};

export class LanguageServer {
  private readonly documents = new TextDocuments(TextDocument);
  private readonly knowledge = new Knowledge();
  private readonly checks = new Map<string, AbortController>();
  private home = '';

  constructor(private readonly connection: Connection) {}

  listen(): void {
    const { connection, documents, knowledge } = this;
    connection.onInitialize(({ initializationOptions }) => {
      this.home = (initializationOptions as StartOptions).home;
      return { capabilities: CAPABILITIES };
    });
    connection.onNotification(UPDATE, (update: Update) => {
      knowledge.update(update);
      for (const { uri } of documents.all()) this.schedule(uri);
      void this.logged(() => connection.sendRequest(CodeLensRefreshRequest.type));
    });
    documents.onDidChangeContent(({ document }) => this.schedule(document.uri));
    documents.onDidClose(({ document: { uri } }) => {
      this.checks.get(uri)?.abort();
      this.checks.delete(uri);
      void connection.sendDiagnostics({ uri, diagnostics: [] });
    });
    connection.onCompletion((params) => this.logged(() => this.suggestions(params)?.complete()));
    connection.onHover((params) => this.logged(() => this.suggestions(params)?.hover()));
    connection.onCodeAction(quickFixes);
    connection.onCodeLens(({ textDocument }) => {
      const open = this.open(textDocument.uri);
      return open && !isTooLarge(open[0]) ? lensesOf(new Source(...open), knowledge) : [];
    });
    documents.listen(connection);
    connection.listen();
  }

  private open(uri: string): [TextDocument, OwnFile] | undefined {
    const document = this.documents.get(uri);
    const own = document && uri.startsWith('file:') ? ownFile(fileURLToPath(uri), this.home) : undefined;
    if (!document || !own) return undefined;
    // The next edit changes the stored document in place, perhaps in the middle of a check.
    return [TextDocument.create(uri, document.languageId, document.version, document.getText()), own];
  }

  private suggestions({ textDocument, position }: TextDocumentPositionParams): Suggestions | undefined {
    const open = this.open(textDocument.uri);
    return open && !isTooLarge(open[0]) ? new Suggestions(...open, this.knowledge, position, this.home) : undefined;
  }

  private schedule(uri: string): void {
    this.checks.get(uri)?.abort();
    const check = new AbortController();
    this.checks.set(uri, check);
    void this.logged(async () => {
      await sleep(TYPING_PAUSE_MS);
      const open = !check.signal.aborted && this.knowledge.told && this.open(uri);
      if (!open) return;
      const diagnostics = (await this.check(...open, check.signal)).slice(0, MAX_DIAGNOSTICS);
      if (!check.signal.aborted) await this.connection.sendDiagnostics({ uri, version: open[0].version, diagnostics });
    });
  }

  private async check(document: TextDocument, own: OwnFile, signal: AbortSignal): Promise<Diagnostic[]> {
    if (isTooLarge(document)) {
      const start = document.positionAt(0);
      const message = `A file of over ${formatBytes(MAX_PARSED_BYTES)} is not checked against the servers. Split it.`;
      return [diagnostic({ start, end: start }, { code: 'too-large', severity: NOTE, message })];
    }
    const source = new Source(document, own);
    if (own.kind === 'calls') return checkCalls(source, this.knowledge);
    if (own.kind === 'policy') return checkPolicy(source, this.knowledge, this.home);
    return [...checkSecrets(source), ...(await checkCommands(source, this.knowledge, signal))];
  }

  /** A server's schema may be endless or malformed. That costs one answer, and goes to the log and not to a toast. */
  private async logged<T>(work: () => Promise<T> | undefined): Promise<T | null> {
    try {
      return (await work()) ?? null;
    } catch (error) {
      this.connection.console.warn(messageOf(error));
      return null;
    }
  }
}

function isTooLarge(document: TextDocument): boolean {
  return document.getText().length > MAX_PARSED_BYTES;
}

function quickFixes({ textDocument: { uri }, context }: CodeActionParams): CodeAction[] {
  return context.diagnostics.flatMap((found) => {
    const fix = found.source === 'Postern' ? (found.data as Finding['fix']) : undefined;
    if (!fix) return [];
    const { title } = fix;
    const effect =
      'newText' in fix
        ? { edit: { changes: { [uri]: [{ range: found.range, newText: fix.newText }] } } }
        : { command: { title, command: fix.command, arguments: [fix.target] } };
    return { title, kind: CodeActionKind.QuickFix, diagnostics: [found], isPreferred: true, ...effect };
  });
}
