import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";

const HEAD_BYTES = 1_000_000;
const TAIL_BYTES = 1_000_000;
const MAX_LINE = 20_000;

const plain = (line: string): string => (line.includes("\x1b") ? stripVTControlCharacters(line) : line);

/** Keeps the first and last megabyte of a command's output, however much there is. */
export class OutputCapture {
  /** How much has come, kept or not. */
  bytes = 0;
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  readonly #onLine: ((line: string) => void) | undefined;
  readonly #decoder = new StringDecoder();
  #tailBytes = 0;
  #droppedBytes = 0;
  #line = "";

  /** `onLine` sees every line, the dropped ones too, without its colours. */
  constructor(onLine?: (line: string) => void) {
    this.#onLine = onLine;
  }

  push(chunk: Buffer): void {
    if (this.#onLine) {
      const lines = (this.#line + this.#decoder.write(chunk)).split("\n");
      this.#line = (lines.pop() ?? "").slice(0, MAX_LINE);
      for (const line of lines) this.#onLine(plain(line.slice(0, MAX_LINE)));
    }
    const isHead = this.bytes < HEAD_BYTES;
    this.bytes += chunk.length;
    if (isHead) {
      this.#head.push(chunk);
      return;
    }
    this.#tail.push(chunk);
    this.#tailBytes += chunk.length;
    while (this.#tailBytes > TAIL_BYTES) {
      const size = this.#tail.shift()?.length ?? 0;
      this.#tailBytes -= size;
      this.#droppedBytes += size;
    }
  }

  end(): string {
    if (this.#line) this.#onLine?.(plain(this.#line));
    return this.text();
  }

  text(): string {
    if (this.#droppedBytes === 0)
      return stripVTControlCharacters(Buffer.concat([...this.#head, ...this.#tail]).toString());
    // The cut could fall inside a secret, which would then no longer be recognised.
    const [start, end] = [Buffer.concat(this.#head).toString(), Buffer.concat(this.#tail).toString()];
    const head = start.slice(0, -500) + start.slice(-500).replace(/\S*$/, "");
    const tail = end.replace(/^\S{0,500}/, "");
    return stripVTControlCharacters(`${head}\n[${this.#droppedBytes} bytes were not kept]\n${tail}`);
  }
}
