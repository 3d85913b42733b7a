import { joinNames, type Report, withoutParents } from "../report.ts";
import { readJUnit } from "./junit.ts";

export const readBun = (xml: string): Promise<Report> =>
  readJUnit(xml, ({ file, name }, [outer, ...suites]) => ({
    file: file ?? outer,
    name: name === "(unhandled error)" ? "" : joinNames(...suites, name),
  }));

/** Deno lists a test beside its steps. */
export async function readDeno(xml: string): Promise<Report> {
  const { tests } = await readJUnit(xml, ({ name = "" }, [file]) => ({ file, name }));
  return { tests: withoutParents(tests) };
}
