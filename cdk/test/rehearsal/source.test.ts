// Compares what a command finds when the construct uploads its source, and when the command line does.

import assert from 'node:assert/strict';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { CfnOutput } from 'aws-cdk-lib';
import { CommandRunner, Source } from '../../src';
import { newFolder, ROOT } from '../support';
import { rehearse, synthesize } from './support';

const command = "find -L . -type f -printf '%P %m %s\\n' | LC_ALL=C sort > /command-output.txt";

/** Asserts that both ways give the same names, modes and sizes, and returns the names for each path. */
function namesFrom(...paths: string[]): string[][] {
  const folder = synthesize((stack) => {
    paths.forEach((path, index) => {
      const asset = new CommandRunner(stack, `ByAsset${index}`, { command, source: Source.fromAsset(path) });
      const local = new CommandRunner(stack, `ByPath${index}`, { command, source: Source.fromAsset(path) });
      local.resource.source = path;
      new CfnOutput(stack, `Asset${index}`, { value: asset.output });
      new CfnOutput(stack, `Path${index}`, { value: local.output });
    });
  });
  const outputs = rehearse(folder).steps[0]?.outputs ?? {};
  return paths.map((path, index) => {
    const lines = outputs[`Asset${index}`]?.split('\n') ?? [];
    assert.deepEqual(lines, outputs[`Path${index}`]?.split('\n'), path);
    return lines.map((line) => line.replace(/ \d+ \d+$/, ''));
  });
}

const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

test('a folder gives the same files both ways', () => {
  const litter = ['.git/HEAD', 'lib/.git', 'lib/__pycache__/a', 'a.pyc', 'lib/.DS_Store', '.env', 'lib/.env', 'cdk.out/a', 'db.commandrunner-packaged-1.yaml'];
  const plain = newFolder({ ...empty(...litter, '.env.example', '.ENV', 'lib/a', 'marked'), script: '#!/bin/sh\n', binary: '\x7fELF' });
  chmodSync(join(plain, 'marked'), 0o700);

  const rules = ['# note', '!/.env', '!src', '*.log', '!keep.log', '/top', 'cache/', 'docs/**', '!docs/a', 'a/**/z', '[xy]?.tmp', '{a,b}', '\\#x', 'padded  ', 'out', '!out/a'];
  const kept = ['# note', '.env', 'B.LOG', 'docs/a', 'keep.log', 'src/a', 'src/cache', 'src/top', 'z1.tmp'];
  const ignored = ['src/.env', 'a.log', 'src/b.log', 'top', 'cache/a', 'docs/b', 'a/z', 'a/b/c/z', 'x1.tmp', '{a,b}', '#x', 'padded', 'out/a'];
  const ruled = newFolder({ ...empty(...kept, ...ignored), '.commandrunnerignore': rules.join('\r\n') });

  const outside = newFolder({ ...empty('.env'), shared: 'shared' });
  const linked = newFolder({
    ...empty('config/a', 'config/key'),
    alias: '-> config',
    same: '-> config/a',
    whole: `-> ${outside}`,
    one: `-> ${outside}/shared`,
    unwanted: `-> ${outside}`,
    '.commandrunnerignore': Buffer.from('\ufeff/config/key\n!/whole\n!one\nunwanted\n.commandrunnerignore\n', 'utf16le'),
  });

  assert.deepEqual(namesFrom(plain, ruled, linked), [
    ['.ENV', '.env.example', 'binary', 'lib/a', 'marked', 'script'],
    [...kept, '.commandrunnerignore'].sort(),
    ['alias/a', 'config/a', 'one', 'same', 'whole/shared'],
  ]);
});

test('a file keeps its name, and an archive is unpacked, both ways', () => {
  const sample = (name: string) => readFileSync(join(ROOT, '..', 'internal', 'agent', 'source', 'testdata', name));
  const [zip, xz] = [sample('stored.zip'), sample('ustar.tar.xz')];
  const whole = { 'set up.sh': 'true', '.env': 'A=1', 'app.jar': zip, 'dump.sql.gz': gzipSync('select 1;'), 'text.zip': 'no archive' };
  const archives = { 'app.zip': zip, bundle: zip, 'app.bin': sample('gnu.tar.gz'), 'app.tar.xz': xz };
  const folder = newFolder({ ...whole, ...archives });
  assert.deepEqual(namesFrom(...Object.keys({ ...whole, ...archives }).map((name) => join(folder, name))), [
    ...Object.keys(whole).map((name) => [name]),
    ...Object.keys(archives).map(() => ['a', 'empty', 'sql/ö.sql']),
  ]);
});
