/*! Bundled: diff2html (MIT, Rodrigo Fernandes), jsdiff (BSD-3-Clause, Kevin Decker), hogan.js (Apache-2.0, Twitter), Preact (MIT, Jason Miller). */
import { html, parse } from "diff2html";
import type { DiffFile } from "diff2html/lib/types";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Change } from "../../../protocols/report/account.ts";
import { short } from "../../../protocols/text.ts";
import { Fold, Some } from "../components.tsx";

const PIECE_LINES = 200;
const LINE_PIXELS = 20;

/** A file cut into pieces that are drawn only as they come near the screen. */
const piecesOf = (file: DiffFile): DiffFile[] =>
  file.blocks.flatMap((block) =>
    Array.from({ length: Math.ceil(block.lines.length / PIECE_LINES) }, (_, i) => {
      const lines = block.lines.slice(i * PIECE_LINES, (i + 1) * PIECE_LINES);
      return { ...file, blocks: [{ ...block, header: i === 0 ? block.header : "", lines }] };
    }),
  );

function Piece({ file }: { file: DiffFile }): VNode {
  const element = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && setNear(true),
      { rootMargin: "1500px" },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  // diff2html escapes every line and name, and the page's policy runs no script but its own.
  const markup = useMemo(
    () => (isNear ? html([file], { drawFileList: false, maxLineLengthHighlight: 300 }) : ""),
    [isNear, file],
  );
  const [block] = file.blocks;
  const style = { minHeight: isNear ? "0" : `${(block?.lines.length ?? 0) * LINE_PIXELS}px` };
  const kind = block?.header ? "piece" : "piece continued";
  return <div ref={element} class={kind} style={style} dangerouslySetInnerHTML={{ __html: markup }} />;
}

function FileDiff({ file }: { file: DiffFile }): VNode {
  const pieces = useMemo(() => piecesOf(file), [file]);
  const name = file.isRename ? `${file.oldName} → ${file.newName}` : file.isDeleted ? file.oldName : file.newName;
  const label = (
    <>
      <code>{name}</code>
      <span class="quiet">{(file.isNew && "new") || (file.isDeleted && "deleted") || (file.isBinary && "binary")}</span>
      <span class="added">+{file.addedLines}</span>
      <span class="removed">−{file.deletedLines}</span>
    </>
  );
  return (
    <div class="file">
      <Fold open label={label}>
        {() => pieces.map((piece, i) => <Piece key={i} file={piece} />)}
      </Fold>
    </div>
  );
}

export function Diff({ change, first = [] }: { change: Change; first?: readonly string[] }): VNode {
  const { commit, diff, hasLanded, isCut, problem } = change;
  const isFirst = ({ oldName, newName }: DiffFile): number =>
    Number(first.includes(oldName) || first.includes(newName));
  const files = useMemo(() => parse(diff).sort((a, b) => isFirst(b) - isFirst(a)), [commit]);
  return (
    <section>
      <p class="quiet">
        <code>{short(commit)}</code> {hasLanded ? "is on the result branch." : "has not landed."}
        {problem && ` ${problem}`}
        {isCut && ` Only its first 5 MB are shown. See the rest with git show ${short(commit)}.`}
      </p>
      <Some items={files} step={100}>
        {(file, i) => <FileDiff key={i} file={file} />}
      </Some>
    </section>
  );
}
