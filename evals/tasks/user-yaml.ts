import { parseDocument } from "yaml";
import { readUserText } from "../../host/files/user-text.ts";
import { messageOf, Refusal } from "../../protocols/errors.ts";

const MAX_BYTES = 20_000_000;

/** A YAML file that a person wrote. JSON is YAML too. */
export function readUserYaml(path: string): unknown {
  const document = parseDocument(readUserText(path, MAX_BYTES), { merge: true });
  try {
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw problem;
    return document.toJS();
  } catch (error) {
    throw new Refusal(`${path} is not valid YAML. Correct this and try again: ${messageOf(error)}`);
  }
}
