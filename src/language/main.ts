import { createConnection } from 'vscode-languageserver/node';
import { LanguageServer } from './server.ts';

new LanguageServer(createConnection()).listen();
