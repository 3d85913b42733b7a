import { afterAwake, LONGEST_TIMER_MS } from "../../host/clock.ts";
import type { ModelRequest } from "./provider.ts";

const LOOKUP_MS = 15_000;

/** They let a gateway, or a test, tell whose request it is. */
export const headersOf = ({ role, feature }: ModelRequest): Record<string, string> => ({
  "x-coppice-role": role,
  ...(feature && { "x-coppice-feature": feature }),
});

/** Options for either SDK. Their own timers count suspended time, and would drop a reply that is paid for and waiting. */
export function patientFetchOptions(silenceMs: number): { fetch: typeof fetch; timeout: number } {
  const patientFetch: typeof fetch = async (url, init = {}) => {
    const ms = init.method === "GET" ? LOOKUP_MS : silenceMs;
    const silence = new AbortController();
    const unlessSilent = <T>(step: Promise<T>): Promise<T> =>
      step.finally(afterAwake(ms, () => silence.abort(new Error(`timed out after ${ms / 1000} s of silence`))));
    const signal = AbortSignal.any([silence.signal, ...(init.signal ? [init.signal] : [])]);
    const response = await unlessSilent(fetch(url, { ...init, signal }));
    const reader = response.body?.getReader();
    if (!reader) return response;
    const body = new ReadableStream({
      async pull(controller): Promise<void> {
        const { done, value } = await unlessSilent(reader.read());
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => reader.cancel(reason),
    });
    return new Response(body, response);
  };
  return { fetch: patientFetch, timeout: LONGEST_TIMER_MS };
}
