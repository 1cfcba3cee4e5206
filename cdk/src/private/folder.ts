// Which files of a folder a command gets. The rules are the command line's: test/rehearsal/source.test.ts compares the two.

import * as fs from 'node:fs';
import * as path from 'node:path';
import type { IgnoreStrategy } from 'aws-cdk-lib';
import ignore from 'ignore';

export const IGNORE_FILE = '.commandrunnerignore';

const USUAL_LITTER = ['.git', '__pycache__', '*.pyc', '.DS_Store', '.env', 'cdk.out'];

/** This is in the name of each nested template that `commandrunner package` writes. */
const PACKAGED_MARK = '.commandrunner-packaged';

export interface File {
  /** Its name on the instance, with slashes. */
  readonly name: string;
  /** Where it is on this computer. */
  readonly path: string;
}

interface Entry extends File {
  /** The name that the rules see. Below a link that stays in the folder, it is the name of the original. */
  readonly original: string;
}

/** A folder, as it was when it was read. The CDK's archives hold no links, so each counts as a copy of what it leads to. */
export class Folder {
  public readonly files: File[] = [];
  public readonly leftOut: string[] = [];

  // The CDK's own IgnoreStrategy.git ignores case, and doesn't tell what a rule brings back.
  private readonly rules = ignore({ ignorecase: false, allowRelativePaths: true });
  // Litter and links come back only by a line that names them, and not by one such as !app/**.
  private readonly rulesByName = ignore({ ignorecase: false, allowRelativePaths: true });
  private readonly realRoot: string;

  /**
   * @param excluded what the asset's own options leave out
   * @param outdirs the real paths of the folders that the app writes to, which nothing brings back
   */
  public constructor(
    private readonly root: string,
    private readonly excluded: IgnoreStrategy,
    private readonly outdirs: string[],
  ) {
    const lines = readText(path.join(root, IGNORE_FILE)).split(/\r?\n/);
    this.rules.add(lines);
    this.rulesByName.add(USUAL_LITTER).add(lines.filter(bringsBackByName));
    this.realRoot = fs.realpathSync(root);
    this.addChildren({ name: '', original: '', path: root }, [this.realRoot]);
  }

  /** The folders above, this one included, show a link that goes in a circle. */
  private addChildren(folder: Entry, above: string[]): void {
    for (const child of fs.readdirSync(folder.path).sort()) {
      const entry = { name: path.posix.join(folder.name, child), original: path.posix.join(folder.original, child), path: path.join(folder.path, child) };
      if (this.isLeftOut(entry.original) || this.isLeftOutByOptions(entry.name)) {
        this.leftOut.push(entry.name);
      } else if (child === IGNORE_FILE && folder.name !== '') {
        throw new Error(`${entry.path} would not be read, so what it names would be uploaded. Move its lines to ${path.join(this.root, IGNORE_FILE)}`);
      } else if (!child.includes(PACKAGED_MARK)) {
        this.add(entry, above);
      }
    }
  }

  private add(entry: Entry, above: string[]): void {
    const isLink = fs.lstatSync(entry.path).isSymbolicLink();
    if (!fs.existsSync(entry.path)) {
      throw new Error(`the link ${entry.path} leads to nothing. Mend it or remove it.`);
    }
    const original = isLink ? this.follow(entry) : entry.original;
    const stats = fs.statSync(entry.path);
    if (stats.isFile()) {
      this.files.push(entry);
      return;
    }
    if (!stats.isDirectory()) {
      throw new Error(`${entry.path} is a socket, a pipe or a device, which can't be uploaded. Move it away.`);
    }
    const real = fs.realpathSync(entry.path);
    if (above.includes(real)) {
      throw new Error(`links lead in a circle at ${entry.path}, so the folder has no end. Remove the link.`);
    }
    this.addChildren({ ...entry, original }, [...above, real]);
  }

  /** Returns the name by which the rules see what is below a link. It refuses a link that would bring in something else. */
  private follow(link: Entry): string {
    const end = path.relative(this.realRoot, fs.realpathSync(link.path));
    const steps = end === '' ? [] : end.split(path.sep);
    const isInside = !path.isAbsolute(end) && steps[0] !== '..';
    if (isInside && !steps.some((_, index) => this.isLeftOut(steps.slice(0, index + 1).join('/')))) {
      return path.isAbsolute(fs.readlinkSync(link.path)) ? link.original : steps.join('/');
    }
    if (!this.judge(link.original).unignored) {
      throw new Error(
        `the link ${link.path} leads outside the folder, or to something that is left out. To upload a copy of that, ` +
          `add the line !/${link.original} to ${path.join(this.root, IGNORE_FILE)}. To leave the link out, add /${link.original}`,
      );
    }
    return link.original;
  }

  private isLeftOut(name: string): boolean {
    const at = path.join(this.root, name);
    const isOutdir = isFolder(at) && this.outdirs.includes(fs.realpathSync(at));
    return isOutdir || this.judge(name).ignored || this.isLeftOutByOptions(name);
  }

  private isLeftOutByOptions(name: string): boolean {
    const at = path.join(this.root, name);
    return isFolder(at) ? this.excluded.completelyIgnores(at) : this.excluded.ignores(at);
  }

  private judge(name: string): { ignored: boolean; unignored: boolean } {
    const written = isFolder(path.join(this.root, name)) ? `${name}/` : name;
    const byName = this.rulesByName.test(written);
    return { ignored: byName.ignored || this.rules.ignores(written), unignored: byName.unignored };
  }
}

function bringsBackByName(line: string): boolean {
  const last = path.posix.basename(line.slice(1).trimEnd());
  return line.startsWith('!') && (USUAL_LITTER.includes(last) || !/[*?[]/.test(last));
}

function isFolder(at: string): boolean {
  return fs.existsSync(at) && fs.statSync(at).isDirectory();
}

/** Returns a file's text, or none if it is missing. PowerShell writes UTF-16, with a byte order mark. */
function readText(file: string): string {
  const bytes = fs.existsSync(file) ? fs.readFileSync(file) : Buffer.alloc(0);
  const encodings: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };
  try {
    return new TextDecoder(encodings[bytes.toString('hex', 0, 2)], { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file} is not valid text, so its rules could miss a file. Save it as UTF-8.`);
  }
}
