import assert from 'node:assert/strict';
import { test } from 'node:test';
import { baseEnvironment } from '../../src/base/process/environment.ts';
import { familyInTable, platformOf } from '../../src/base/process/platform.ts';

test('on Windows a variable is the same in any case, and is passed once', () => {
  const ours = {
    Path: 'C:\\bin',
    SystemRoot: 'C:\\Windows',
    Temp: 'C:\\t',
    https_proxy: 'p',
    Electron_Run_As_Node: '1',
  };
  assert.deepEqual(baseEnvironment(ours, { path: 'D:\\own', temp: null, myKey: 'k' }, platformOf('win32')), {
    PATH: 'D:\\own',
    SYSTEMROOT: 'C:\\Windows',
    HTTPS_PROXY: 'p',
    myKey: 'k',
  });
});

test('elsewhere case matters', () => {
  const ours = { PATH: '/bin', Path: 'x', no_proxy: 'a', NO_PROXY: 'b', APPDATA: 'x' };
  assert.deepEqual(baseEnvironment(ours, {}, platformOf('darwin')), { PATH: '/bin', no_proxy: 'a', NO_PROXY: 'b' });
});

test("Windows runs batch files, asks no login shell, and ends a tree with the system's own taskkill", () => {
  const windows = platformOf('win32');
  assert.deepEqual([windows.batchFiles, windows.processGroups, 'loginPath' in windows], [true, false, false]);
  assert.deepEqual(windows.killTree(42, { SYSTEMROOT: 'D:\\Win' }), [
    'D:\\Win\\System32\\taskkill.exe',
    ['/PID', '42', '/T', '/F'],
  ]);
});

test('macOS finds descendants in the table of ps', () => {
  const table = '    1     0\n   30    20\n   10     1\n   20    10\n   21    10\n   40     1\n';
  assert.deepEqual(familyInTable(table, [10]), [10, 20, 21, 30]);
  assert.deepEqual(familyInTable(table, [40, 99]), [40]);
});
