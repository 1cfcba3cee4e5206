// A local folder or file as an asset. Left to itself, the CDK would upload litter, rename a file, and not hash run bits.

import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Annotations, AssetHashType, IgnoreStrategy, Stage } from 'aws-cdk-lib';
import { Asset, type AssetOptions } from 'aws-cdk-lib/aws-s3-assets';
import type { Construct } from 'constructs';
import { mistake } from './check';
import { digestOf, hasRunBit, isArchive, isProgram } from './content';
import { type File, Folder, IGNORE_FILE } from './folder';

const FEW = 6;

export function assetOf(scope: Construct, written: string, options: AssetOptions = {}): Asset {
  const at = path.resolve(written);
  if (written === '' || !fs.existsSync(at)) {
    throw mistake(scope, `there is no folder or file ${JSON.stringify(written)}. A source is relative to where the app runs.`);
  }
  if (options.followSymlinks !== undefined) {
    throw mistake(scope, `remove followSymlinks. A link is followed if it stays in the folder, or if ${IGNORE_FILE} has !NAME for it.`);
  }
  if (fs.statSync(at).isDirectory()) {
    return assetOfCopies(scope, filesIn(scope, at, options), isProgram, options);
  }
  if (!fs.statSync(at).isFile()) {
    throw mistake(scope, `${at} is a socket, a pipe or a device, which can't be uploaded.`);
  }
  const file = { name: path.basename(at), path: at };
  // An asset's key is a hash, so a file keeps its name only inside an archive.
  return isArchive(at) ? newAsset(scope, at, digestOf(at), options) : assetOfCopies(scope, [file], () => true, options);
}

function filesIn(scope: Construct, root: string, options: AssetOptions): File[] {
  const outdirs = scope.node.scopes.filter((each) => Stage.isStage(each)).map((stage) => stage.outdir);
  let folder: Folder;
  try {
    folder = new Folder(root, IgnoreStrategy.fromCopyOptions(options, root), outdirs.filter(fs.existsSync).map((outdir) => fs.realpathSync(outdir)));
  } catch (error) {
    throw mistake(scope, (error as Error).message);
  }
  const { files, leftOut } = folder;
  if (files.length === 0 && !options.bundling) {
    throw mistake(scope, `the folder ${root} holds no files but those that are left out. If a build or a git submodule fills it, do that first.`);
  }
  if (leftOut.length > 0) {
    const more = leftOut.length > FEW ? ` and ${leftOut.length - FEW} more` : '';
    Annotations.of(scope).addInfo(`Left out of ${root}: ${leftOut.slice(0, FEW).join(', ')}${more}.`);
  }
  return files;
}

/** Deployed stacks hold this hash, so any change to how it is made runs every user's commands again. */
function hashOf(files: File[], mayRun: (file: string) => boolean): string {
  const lines = files.map((file) => [file.name, hasRunBit(file.path), mayRun(file.path), digestOf(file.path)]);
  return createHash('sha256').update(JSON.stringify(lines)).digest('hex');
}

/** Hands the CDK a folder that has these files and no others. */
function assetOfCopies(scope: Construct, files: File[], mayRun: (file: string) => boolean, options: AssetOptions): Asset {
  const stage = Stage.of(scope);
  if (!stage) {
    throw mistake(scope, 'a local source needs an App or a Stage around it.');
  }
  const hash = hashOf(files, mayRun);
  const copies = path.resolve(stage.assetOutdir, `commandrunner-source-${hash}`);
  fs.rmSync(copies, { recursive: true, force: true });
  fs.mkdirSync(copies, { recursive: true });
  for (const file of files) {
    const copy = path.join(copies, file.name);
    fs.mkdirSync(path.dirname(copy), { recursive: true });
    fs.copyFileSync(file.path, copy, fs.constants.COPYFILE_FICLONE);
    fs.chmodSync(copy, mayRun(file.path) ? 0o755 : 0o644);
  }
  const asset = newAsset(scope, copies, hash, { ...options, exclude: undefined });
  // The CDK makes a copy of its own, unless it was told not to stage or not to bundle.
  if (path.resolve(stage.outdir, asset.assetPath) !== copies) {
    fs.rmSync(copies, { recursive: true });
  }
  return asset;
}

/** The hash applies unless the app has chosen one of its own, or that of the bundling's output. */
function newAsset(scope: Construct, at: string, hash: string, options: AssetOptions): Asset {
  const isChosen = options.assetHash !== undefined || (options.assetHashType ?? AssetHashType.SOURCE) !== AssetHashType.SOURCE;
  return new Asset(scope, 'Source', { ...options, ...(isChosen ? {} : { assetHash: hash, assetHashType: AssetHashType.CUSTOM }), path: at });
}
