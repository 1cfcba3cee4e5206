import assert from 'node:assert/strict';
import { chmodSync, cpSync, readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { App, DockerImage, Stack, Stage, SymlinkFollowMode } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { Asset, type AssetOptions } from 'aws-cdk-lib/aws-s3-assets';
import { CommandRunner, Source } from '../src';
import { newFolder, newStack } from './support';

function assetOf(path: string, options?: AssetOptions, stack = newStack()): Asset {
  const asset = new CommandRunner(stack, 'Run', { command: 'true', source: Source.fromAsset(path, options) }).node.findChild('Source');
  assert.ok(asset instanceof Asset);
  return asset;
}

function filesOf(asset: Asset): string[] {
  const folder = resolve(Stage.of(asset)?.outdir ?? '', asset.assetPath);
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort();
}

for (const [what, text, source] of [['a file of a folder', 'true', '.'], ['a script of a folder', '#!/bin/sh\n', '.'], ['a single file', 'true', 'run']] as const) {
  test(`chmod +x on ${what} changes the hash`, () => {
    const folder = newFolder({ run: text });
    const before = assetOf(join(folder, source)).assetHash;
    chmodSync(join(folder, 'run'), 0o755);
    assert.notEqual(assetOf(join(folder, source)).assetHash, before);
  });
}

test('names and line ends change the hash, and places, times, the umask and litter do not', () => {
  const hashOf = (files: Record<string, string>) => assetOf(newFolder(files)).assetHash;
  const other = newFolder({ a: 'text\n', '.env': 'A=1', 'lib/__pycache__/a.pyc': '' });
  chmodSync(join(other, 'a'), 0o600);
  utimesSync(join(other, 'a'), 1, 1);
  assert.equal(assetOf(other).assetHash, hashOf({ a: 'text\n' }));
  assert.equal(new Set([hashOf({ a: 'text\n' }), hashOf({ b: 'text\n' }), hashOf({ a: 'text\r\n' })]).size, 3);
});

test('a file and a folder that holds only that file are different assets', () => {
  for (const [name, content] of Object.entries({ 'a.txt': 'text', 'a.zip': 'PK\x05\x06' })) {
    const folder = newFolder({ [name]: content });
    assert.notEqual(assetOf(join(folder, name)).assetHash, assetOf(folder).assetHash);
  }
});

for (const outdir of ['cdk.out', 'build/out [1]']) {
  test(`a folder that holds the app's output, ${outdir}, leaves it out, even from a stage and against a rule`, () => {
    const folder = newFolder({ 'run.sh': 'true', '.commandrunnerignore': '!cdk.out\n!build/*\n' });
    const synthesize = () => {
      const app = new App({ outdir: join(folder, outdir) });
      const asset = assetOf(folder, {}, new Stack(new Stage(app, 'Stage'), 'App'));
      app.synth();
      return asset;
    };
    const [first, second] = [synthesize(), synthesize()];
    assert.deepEqual(filesOf(second), ['.commandrunnerignore', 'run.sh']);
    assert.equal(second.assetHash, first.assetHash);
    assert.deepEqual(readdirSync(join(folder, outdir)).filter((name) => name.startsWith('commandrunner')), []);
  });
}

test('a message says what was left out, by the rules or by exclude', () => {
  const stack = newStack();
  const asset = assetOf(newFolder({ a: '', '.env': '', 'modules/link': '-> /nowhere' }), { exclude: ['modules'] }, stack);
  assert.deepEqual(filesOf(asset), ['a']);
  Annotations.fromStack(stack).hasInfo('/App/Run', Match.stringLikeRegexp('Left out of .*: \\.env, modules\\.'));
});

test('the rules hold where the CDK stages no assets', () => {
  const asset = assetOf(newFolder({ a: '', '.env': '' }), {}, newStack({ 'aws:cdk:disable-asset-staging': true }));
  assert.deepEqual(filesOf(asset), ['a']);
});

test('bundling still makes the asset, and runs again after chmod +x', () => {
  const [folder, built] = [newFolder({ a: '' }), newFolder({ program: '' })];
  const tryBundle = (output: string) => {
    cpSync(built, output, { recursive: true });
    return true;
  };
  const bundle = () => assetOf(folder, { bundling: { image: DockerImage.fromRegistry('unused'), local: { tryBundle } } });
  const before = bundle();
  chmodSync(join(folder, 'a'), 0o755);
  assert.deepEqual(filesOf(before), ['program']);
  assert.notEqual(bundle().assetHash, before.assetHash);
});

test("a hash of the app's own decides alone", () => {
  const folder = newFolder({ a: '' });
  const before = assetOf(folder, { assetHash: 'v1' }).assetHash;
  writeFileSync(join(folder, 'a'), 'changed');
  assert.equal(assetOf(folder, { assetHash: 'v1' }).assetHash, before);
});

const mistakes: [RegExp, Record<string, string | Buffer>, AssetOptions?][] = [
  [/the link .*\/lib\/up leads outside the folder.* add the line !\/lib\/up to/, { 'lib/up': '-> ../..' }],
  [/the link .*\/settings leads outside the folder, or to something that is left out/, { '.env': '', settings: '-> .env' }],
  [/the link .*\/head leads outside the folder, or to something that is left out/, { '.git/HEAD': '', head: '-> .git/HEAD' }],
  [/the link .*\/key leads outside the folder, or to something that is left out/, { 'a.pem': '', key: '-> a.pem' }, { exclude: ['*.pem'] }],
  [/the link .*\/broken leads to nothing/, { broken: '-> missing' }],
  [/links lead in a circle at .*\/lib\/top/, { 'lib/top': '-> ..' }],
  [/would not be read/, { a: '', 'sub/.commandrunnerignore': 'key.pem' }],
  [/settings leads outside/, { '.env': '', settings: '-> .env', '.commandrunnerignore': '!*' }],
  [/holds no files but those that are left out/, { '.env': '' }],
  [/commandrunnerignore is not valid text/, { '.commandrunnerignore': Buffer.from('clé', 'latin1') }],
  [/remove followSymlinks/, { a: '' }, { followSymlinks: SymlinkFollowMode.ALWAYS }],
];

for (const [message, files, options] of mistakes) {
  test(`refuses a folder with: ${message.source}`, () => {
    assert.throws(() => assetOf(newFolder(files), options), message);
  });
}

test('refuses a path that is missing', () => {
  assert.throws(() => assetOf(join(newFolder({}), 'missing')), /App\/Run: there is no folder or file/);
});
