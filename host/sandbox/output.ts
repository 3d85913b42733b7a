import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";

const HEAD_BYTES = 1_000_000;
const TAIL_BYTES = 1_000_000;
const MAX_LINE = 20_000;

const plain = (line: string): string => (line.includes("\x1b") ? stripVTControlCharacters(line) : line);

/** Keeps the first and last megabyte of a command's output, however much there is. */
export class OutputCapture {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  readonly #onLine: ((line: string) => void) | undefined;
  readonly #decoder = new StringDecoder();
  #headBytes = 0;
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
    if (this.#headBytes < HEAD_BYTES) {
      this.#head.push(chunk);
      this.#headBytes += chunk.length;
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

  /** How much has come, kept or not. */
  get bytes(): number {
    return this.#headBytes + this.#tailBytes + this.#droppedBytes;
  }

  text(): string {
    if (this.#droppedBytes === 0)
      return stripVTControlCharacters(Buffer.concat([...this.#head, ...this.#tail]).toString());
    // The cut could fall inside a secret, which would then no longer be recognised.
    const whole = Buffer.concat(this.#head).toString();
    const head = whole.slice(0, -500) + whole.slice(-500).replace(/\S*$/, "");
    const tail = Buffer.concat(this.#tail)
      .toString()
      .replace(/^\S{0,500}/, "");
    return stripVTControlCharacters(`${head}\n[${this.#droppedBytes} bytes were not kept]\n${tail}`);
  }
}
