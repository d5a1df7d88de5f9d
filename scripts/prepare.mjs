// What npm runs before it packs or links the package. Plain JavaScript, since nothing may be installed yet.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { npm_config_global: global, npm_package_name: name, _PACOTE_NO_PREPARE_: fromGit } = process.env;

// For `npm install --global GIT_URL`, npm passes --global on to the install that should prepare its temporary clone.
// That install fetches no tools, and puts a link to the clone, which is soon deleted, where the package is to go.
if (global === 'true' && fromGit) {
  const target = join(execSync('npm root --global', { encoding: 'utf8' }).trim(), name);
  if (existsSync(target) && realpathSync(target) === realpathSync('.')) {
    unlinkSync(target);
    mkdirSync(target);
  }
}
if (!existsSync('node_modules')) execSync('npm ci --global=false --include=dev --ignore-scripts', { stdio: 'inherit' });
execSync('npm run build -- --to-pack', { stdio: 'inherit' });
