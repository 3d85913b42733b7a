import { gunzipSync, gzipSync } from "node:zlib";
import { Redis } from "ioredis";
import { VERSION } from "../../host/version.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";
import type { QueueAddress } from "../../protocols/remote.ts";
import { oneLine } from "../../protocols/text.ts";

const CONNECT_MS = 10_000;
const MAX_MESSAGE_BYTES = 500_000_000;

/** Each version has queues of its own, so none takes another's job. */
export const QUEUE_PREFIX = `coppice-${VERSION}`;
export const PRESENCE_MS = 2000;

/** A connection to Redis or Valkey that outlasts the server's restarts. Messages are passed on, never stored. */
export class QueueServer {
  /** For BullMQ, which waits for the server. */
  readonly connection: Redis;
  readonly #publisher: Redis;
  readonly #subscriber: Redis;
  readonly #clients: Redis[];
  readonly #listeners = new Map<string, (message: unknown) => void>();

  private constructor(url: string) {
    const options = { lazyConnect: true, connectTimeout: CONNECT_MS, retryStrategy: () => 250 };
    this.connection = new Redis(url, { ...options, maxRetriesPerRequest: null });
    this.#publisher = new Redis(url, {
      ...options,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      commandTimeout: CONNECT_MS,
    });
    this.#subscriber = new Redis(url, { ...options, maxRetriesPerRequest: null });
    this.#clients = [this.connection, this.#publisher, this.#subscriber];
    // BullMQ makes connections of its own, and cannot close them while the server is away.
    const duplicate = this.connection.duplicate.bind(this.connection);
    this.connection.duplicate = ((...args: Parameters<Redis["duplicate"]>) => {
      const client = duplicate(...args).on("error", () => {});
      this.#clients.push(client);
      return client;
    }) as Redis["duplicate"];
    this.#subscriber.on("messageBuffer", (channel: Buffer, data: Buffer) => {
      try {
        this.#listeners.get(channel.toString())?.(
          JSON.parse(gunzipSync(data, { maxOutputLength: MAX_MESSAGE_BYTES }).toString()),
        );
      } catch {} // It is not one of Coppice's.
    });
  }

  static async open({ url, shown }: QueueAddress): Promise<QueueServer> {
    const server = new QueueServer(url);
    const clients = server.#clients;
    try {
      await new Promise((resolve, reject) => {
        for (const client of clients) client.on("error", reject);
        setTimeout(() => reject(new Error("it does not answer")), CONNECT_MS).unref();
        Promise.all(clients.map((client) => client.connect().then(() => client.ping()))).then(resolve, reject);
      });
      return server;
    } catch (error) {
      server.close();
      const cause = oneLine(messageOf(error) || String(Object(error).code));
      throw new Refusal(
        `The queue at ${shown} cannot be used: ${cause}. Check that Redis or Valkey runs there, and the password and scheme in --queue.`,
      );
    }
  }

  get isUp(): boolean {
    return this.#publisher.status === "ready" && this.#subscriber.status === "ready";
  }

  async listen(channel: string, onMessage: (message: unknown) => void): Promise<void> {
    this.#listeners.set(`coppice:${channel}`, onMessage);
    await this.#subscriber.subscribe(`coppice:${channel}`);
  }

  /** Resolves to whether anyone was listening, or to nothing while the server is away. */
  tell(channel: string, message: unknown): Promise<boolean | undefined> {
    return this.#publisher
      .publish(`coppice:${channel}`, gzipSync(JSON.stringify(message), { level: 1 }))
      .then(Boolean, () => undefined);
  }

  close(): void {
    for (const client of this.#clients) client.disconnect();
  }
}
