import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { filesOf, linesOf } from "./patch.ts";

/** The patch that the real git makes of a change to a folder with these files. */
function patchOf(before: Record<string, string>, change: (path: (name: string) => string) => void) {
  const dir = mkdtempSync(join(tmpdir(), "patch-"));
  const git = (...args: string[]) => execFileSync("git", args, { cwd: dir, encoding: "utf8" });
  const tree = () => {
    git("add", "--all");
    return git("write-tree").trim();
  };
  git("init", "--quiet");
  for (const [name, text] of Object.entries(before)) writeFileSync(join(dir, name), text);
  const first = tree();
  change((name) => join(dir, name));
  const patch = git("diff-tree", "-r", "--find-renames", "--patch", "--binary", first, tree());
  rmSync(dir, { recursive: true });
  return patch;
}

test("each kind of change is read, whatever the file is called", () => {
  const patch = patchOf({ "gone b": "g\n", "old name": "same\n", run: "r\n" }, (path) => {
    rmSync(path("gone b"));
    renameSync(path("old name"), path('né"w\tname'));
    chmodSync(path("run"), 0o755);
    writeFileSync(path("an empty file"), "");
    writeFileSync(path("blob"), Buffer.from([0, 1, 2]));
    writeFileSync(path("two\nlines ж"), "a\nb\n");
  });
  const files = filesOf(patch).map((file) => [file.kind, file.path, file.added, file.removed, file.isBinary]);
  assert.deepEqual(files, [
    ["added", "an empty file", 0, 0, false],
    ["added", "blob", 0, 0, true],
    ["deleted", "gone b", 0, 1, false],
    ["renamed", 'né"w\tname', 0, 0, false],
    ["changed", "run", 0, 0, false],
    ["added", "two\nlines ж", 2, 0, false],
  ]);
});

test("a file's content cannot pass for another file or another hunk", () => {
  const forged = "diff --git a/x b/x\n\rdiff --git a/y b/y\n@@ -9 +9 @@\n++ b/z\n\nlast";
  const patch = patchOf({ f: "kept\n-- old\n" }, (path) => writeFileSync(path("f"), `kept\n${forged}`));
  const [file, ...others] = filesOf(patch);
  const { hunks, hasMore } = linesOf(file?.body ?? "", 100, String);
  const added = hunks.flatMap((hunk) => hunk.changes).filter((change) => change.type === "insert");
  assert.deepEqual([others, hunks.length, hasMore, file?.added, file?.removed], [[], 1, false, 6, 1]);
  assert.equal(added.map((change) => change.content).join("\n"), `${forged} ‹no newline at the end›`);
  assert.deepEqual(
    added.map((change) => change.lineNumber),
    [2, 3, 4, 5, 6, 7],
  );
  assert.equal(linesOf(file?.body ?? "", 3, String).hasMore, true);
});

test("a link or a program does not pass for an ordinary file", () => {
  const patch = patchOf({ plain: "a\n", run: "b\n" }, (path) => {
    symlinkSync("plain", path("link"));
    writeFileSync(path("plain"), "c\n");
    chmodSync(path("run"), 0o755);
  });
  assert.deepEqual(
    filesOf(patch).map((file) => file.nature),
    ["symbolic link", undefined, "executable"],
  );
});
