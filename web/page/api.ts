import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../protocols/errors.ts";
import type { Account, Button, FeatureDetail, Overview, Said } from "../../protocols/report/account.ts";

const POLL_MS = 1000;

export const embedded = <T>(id: string): T | null => JSON.parse(document.getElementById(id)?.textContent ?? "null");

/** Set when this is a report, which has no server and can change nothing. */
const account = embedded<Account>("account");

async function request<T>(path: string, init?: RequestInit): Promise<T> {
  const headers = { authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(() => {
    throw new Error("Coppice is no longer serving this page. Start it again with: coppice review");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? (undefined as T) : response.json();
}

async function load<T>(kind: string, id: string, own: (from: Account) => T | undefined): Promise<T> {
  const value = account ? own(account) : await request<T>(`${kind}?id=${encodeURIComponent(id)}`);
  if (value === undefined) throw new Error(`This ${kind} is not in the report.`);
  return value;
}

export const loadFeature = (id: string): Promise<FeatureDetail> =>
  load("feature", id, ({ features }) => features.find((each) => each.id === id));
export const loadTranscript = (id: string): Promise<Said[]> =>
  load("transcript", id, ({ transcripts }) => transcripts?.[id]);
export const loadLog = (path: string): Promise<string> => load("log", path, ({ logs }) => logs?.[path]);

export const sendOrder = ({ name, target, shown }: Button, text: string): Promise<{ message: string }> =>
  request("order", { method: "POST", body: JSON.stringify({ name, target, text, shown }) });

export interface Loaded<T> {
  value?: T;
  error?: string;
}

/** Loads again when `key` changes. The old value stays meanwhile, so that a live page does not flicker. */
export function useLoaded<T>(fetchValue: () => Promise<T>, key: string): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  useEffect(() => {
    let isWanted = true;
    fetchValue().then(
      (value) => isWanted && setLoaded({ value }),
      (error) => isWanted && setLoaded({ error: messageOf(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [key]);
  return loaded;
}

export function useOverview(): Loaded<Overview> {
  const [loaded, setLoaded] = useState<Loaded<Overview>>({ value: account?.overview });
  useEffect(() => {
    let version = "";
    async function poll(): Promise<void> {
      try {
        const value = await request<Overview | undefined>(`overview?version=${version}`);
        version = value?.version ?? version;
        if (value) setLoaded({ value });
      } catch (error) {
        version = "";
        setLoaded(({ value }) => ({ value, error: messageOf(error) }));
      }
      setTimeout(poll, POLL_MS);
    }
    if (!account) void poll();
  }, []);
  return loaded;
}
