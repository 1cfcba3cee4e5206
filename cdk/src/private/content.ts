// What a local file is, as far as its first bytes and its digest tell.

import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename } from 'node:path';
import { constants, gunzipSync } from 'node:zlib';

const PIECE = 1 << 16;

/** Yields a file's bytes, so that memory doesn't grow with it. A piece is good only until the next. */
function* piecesOf(file: string): Generator<Buffer> {
  const descriptor = fs.openSync(file, 'r');
  try {
    const buffer = Buffer.allocUnsafe(PIECE);
    for (let size = fs.readSync(descriptor, buffer); size > 0; size = fs.readSync(descriptor, buffer)) {
      yield buffer.subarray(0, size);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

function startOf(file: string): Buffer {
  const [start = Buffer.alloc(0)] = piecesOf(file);
  return start;
}

function hasMark(bytes: Buffer, ...marks: string[]): boolean {
  return marks.some((mark) => bytes.toString('latin1', 0, mark.length) === mark);
}

export function digestOf(file: string): string {
  const hash = createHash('sha256');
  for (const piece of piecesOf(file)) {
    hash.update(piece);
  }
  return hash.digest('hex');
}

export function hasRunBit(file: string): boolean {
  return (fs.statSync(file).mode & 0o100) !== 0;
}

/** Windows has no run bits, so a program is also known by its first bytes, on every system alike. */
export function isProgram(file: string): boolean {
  return hasRunBit(file) || hasMark(startOf(file), '#!', '\x7fELF');
}

/** A zip with another ending, such as app.jar, is meant to stay whole. */
const ARCHIVE_ENDINGS = ['', '.zip', '.tar', '.gz', '.tgz', '.bz2', '.tbz2', '.xz', '.txz', '.zst'];

/** Reports whether the instance would unpack the file. */
export function isArchive(file: string): boolean {
  const name = basename(file).toLowerCase();
  const start = startOf(file);
  if (hasMark(start, 'PK\x03\x04', 'PK\x05\x06')) {
    return ARCHIVE_ENDINGS.includes(/\.\d?[a-z][a-z0-9]{0,11}$/.exec(name)?.[0] ?? '');
  }
  // Node.js can't look inside bzip2, xz or zstd, so the name must tell a tar archive from dump.sql.xz.
  if (hasMark(start, 'BZh', '\xfd7zXZ', '\x28\xb5\x2f\xfd')) {
    return /\.(tar\.\w+|tbz2?|txz|tzst)$/.test(name);
  }
  const plain = hasMark(start, '\x1f\x8b') ? gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH }) : start;
  return hasMark(plain.subarray(257), 'ustar');
}
