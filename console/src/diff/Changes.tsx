import { type ReactNode, useMemo } from "react";
import { changeQuery, useNumberParameter, useParameter } from "../address.ts";
import type { Patch } from "../api/types.ts";
import { count, unmasked } from "../format.ts";
import { Chip, Empty, Fold } from "../parts/basics.tsx";
import { Button, Pager } from "../parts/controls.tsx";
import { CommentBox, type Comments, commentOn, isSameLine } from "./comments.tsx";
import { FileDiff, showLine } from "./FileDiff.tsx";
import { type ChangedFile, filesOf, linesOf } from "./patch.ts";

const FILES_IN_A_PAGE = 20;

interface ChangesProps {
  of: Patch;
  /** It is in the names of this diff's parameters in the address, and of the file that can be saved. */
  name: string;
  comments?: Comments;
}

/** A patch, file by file. Only one page of files is drawn, however many there are. */
export function Changes({ of, name, comments }: ChangesProps): ReactNode {
  const files = useMemo(() => filesOf(of.patch), [of.patch]);
  const [filterName, pageName] = [`${name}-files`, `${name}-page`];
  const filter = useParameter(filterName) ?? "";
  const matching = useMemo(
    () => files.filter((file) => file.path.toLowerCase().includes(filter.toLowerCase())),
    [files, filter],
  );
  const lastPage = Math.max(1, Math.ceil(matching.length / FILES_IN_A_PAGE));
  const page = Math.min(lastPage, Math.max(1, useNumberParameter(pageName) ?? 1));
  const shown = matching.slice((page - 1) * FILES_IN_A_PAGE, page * FILES_IN_A_PAGE);

  if (files.length === 0) return <Empty>No file has changed.</Empty>;
  const pager = (
    <Pager
      page={page}
      pageSize={FILES_IN_A_PAGE}
      total={matching.length}
      onChange={(next) => changeQuery({ [pageName]: next })}
    />
  );
  return (
    <>
      <div className="row">
        <b>{count(files.length, "file")}</b>
        <LineCounts files={files} />
        <span className="spacer" />
        {files.length > 5 && (
          <input
            type="search"
            aria-label="Filter files"
            placeholder="Filter files"
            value={filter}
            onChange={(event) => changeQuery({ [filterName]: event.target.value || null, [pageName]: null })}
          />
        )}
        {!of.cut && <Button onPress={() => save(of.patch, `${name}.patch`)}>Save as text</Button>}
      </div>
      {of.cut && (
        <p className="warning">
          The patch is over 64 MiB, and only its start is here. <code>paseka trace diff</code> prints all of a
          trace’s, and a run’s is in its <code>changes.patch</code>.
        </p>
      )}
      {pager}
      {comments && <OutdatedComments files={files} comments={comments} />}
      {shown.length === 0 && <Empty>No file fits the filter.</Empty>}
      {shown.map((file) => (
        <div key={`${file.position} ${file.path}`} className="file">
          <Fold startsOpen label={<FileTitle file={file} />}>
            <FileDiff file={file} comments={comments} />
          </Fold>
        </div>
      ))}
      {pager}
    </>
  );
}

/** The comments whose lines have moved or changed since they were written. */
function OutdatedComments({ files, comments }: { files: ChangedFile[]; comments: Comments }): ReactNode {
  const paths = JSON.stringify([...new Set(comments.all.map((comment) => comment.path))]);
  const presentLines = useMemo(() => {
    const commented = files.filter((file) => JSON.parse(paths).includes(file.path));
    return commented.flatMap((file) => {
      const { hunks } = linesOf(file.body, file.body.length, showLine);
      return hunks.flatMap((hunk) => hunk.changes.map((change) => commentOn(file.path, change)));
    });
  }, [files, paths]);
  const outdated = comments.all.filter((comment) => !presentLines.some((line) => isSameLine(line, comment)));
  return outdated.map((comment) => (
    <div key={[comment.path, comment.line, comment.removed, comment.code].join()} className="file">
      <p className="warning">
        You wrote this on {comment.path}:{comment.line}, and that line has moved or changed:{" "}
        <code>{comment.code}</code>
      </p>
      <CommentBox comment={comment} comments={comments} />
    </div>
  ));
}

function FileTitle({ file }: { file: ChangedFile }): ReactNode {
  const names = file.from ? `${file.from} → ${file.path}` : file.path;
  return (
    <>
      <code className="path">{unmasked(names).replaceAll("\n", "␊")}</code>
      {file.kind !== "changed" && <Chip name={file.kind} />}
      {file.nature && <Chip name={file.nature} />}
      {file.modes && <span className="muted">{file.modes}</span>}
      <span className="spacer" />
      <LineCounts files={[file]} />
    </>
  );
}

function LineCounts({ files }: { files: ChangedFile[] }): ReactNode {
  const added = files.reduce((total, file) => total + file.added, 0);
  const removed = files.reduce((total, file) => total + file.removed, 0);
  return (
    <span className="line-counts">
      <span className="good">+{added.toLocaleString("en")}</span>{" "}
      <span className="bad">−{removed.toLocaleString("en")}</span>
    </span>
  );
}

function save(text: string, fileName: string): void {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([text]));
  anchor.download = fileName;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}
