import { stripVTControlCharacters } from "node:util";
import type { XmlElement } from "@rgrove/parse-xml";
import { causeOf } from "../causes.ts";
import { type Case, joinNames, type Report } from "../report.ts";

type Attributes = Partial<Record<string, string>>;
/** Tells which test a `testcase` element is, from its attributes and the names of the suites around it. */
type Naming = (attributes: Attributes, suites: string[]) => Pick<Case, "file" | "group" | "name">;

const usualNaming: Naming = ({ name = "", classname, file }, [outer, ...inner]) => ({
  file,
  group: classname || outer,
  name: joinNames(...inner.filter((suite) => suite !== classname), name),
});

const elementsOf = (parent: XmlElement): XmlElement[] =>
  parent.children.filter((child): child is XmlElement => child.type === "element");

const isProblem = ({ name }: XmlElement): boolean => name === "failure" || name === "error";

function failure({ name, attributes: { type, message }, text }: XmlElement): Pick<Case, "status" | "cause"> {
  const error = [type, message, text].filter(Boolean).join(": ");
  return { status: "failed", cause: causeOf(error, name === "error" ? "error" : "assertion") };
}

function outcome(test: XmlElement): Pick<Case, "status" | "cause"> {
  const children = elementsOf(test);
  const problem = children.find(isProblem);
  const skip = children.find(({ name }) => name === "skipped");
  if (problem && skip?.attributes.type !== "todo") return failure(problem);
  // ctest fails for a test that it could not start, and yet writes it down as skipped.
  if (/^(Unable to find executable|Required Files Missing)/.test(skip?.attributes.message ?? ""))
    return { status: "failed", cause: "missing" };
  return { status: skip || /^(notrun|disabled)$/.test(test.attributes.status ?? "") ? "skipped" : "passed" };
}

/** Rejects what is not JUnit XML, including a file that was cut off. */
export async function readJUnit(xml: string, naming = usualNaming): Promise<Report> {
  const { parseXml } = await import("@rgrove/parse-xml");
  // Runners copy control characters from error messages, and XML forbids them.
  const clean = stripVTControlCharacters(xml).replace(/[^\P{Cc}\t\n\r]|&#(?:27|x1b|0);/giu, "");
  const { root } = parseXml(clean.trimStart());
  if (root?.name !== "testsuites" && root?.name !== "testsuite") throw new Error("Not a JUnit report");
  const tests: Case[] = [];
  function visit(element: XmlElement, outer: string[]): void {
    const suites = element.name === "testsuite" ? [...outer, element.attributes.name ?? ""] : outer;
    for (const child of elementsOf(element)) {
      if (child.name === "testcase") tests.push({ ...naming(child.attributes, suites), ...outcome(child) });
      else if (child.name.startsWith("testsuite")) visit(child, suites);
      else if (isProblem(child)) tests.push({ ...naming({}, suites), ...failure(child) });
    }
  }
  visit(root, []);
  return { tests };
}
