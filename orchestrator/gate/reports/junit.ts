import { stripVTControlCharacters } from "node:util";
import type { XmlElement } from "@rgrove/parse-xml";
import type { TestReport } from "../../../protocols/report.ts";
import { isMissingImport } from "./load-errors.ts";
import { newTally, qualify, record, scriptName, type Tally, toReport } from "./shared.ts";

function elementsOf(parent: XmlElement): XmlElement[] {
  return parent.children.filter((child): child is XmlElement => child.type === "element");
}

function readCase(test: XmlElement, suites: string[], tally: Tally): void {
  const { name = "", classname = "", status } = test.attributes;
  const children = elementsOf(test);
  const problem = children.find((child) => child.name === "failure" || child.name === "error");
  // node:test and Vitest stand a whole file in for a test when it is empty or does not load.
  const file = classname === name || (classname === "test" && suites.length === 0) ? scriptName(name) : undefined;
  const owners = [...new Set([...suites, classname])].map((owner) => scriptName(owner) ?? owner);
  const id = file ?? qualify(...owners, name);
  const skip = children.find((child) => child.name === "skipped");
  if (problem && skip?.attributes.type !== "todo") {
    const { message = "" } = problem.attributes;
    record(tally, "failed", id);
    tally.loadError ||= Boolean(file) || message === "collection failure" || isMissingImport(message + problem.text);
  } else if (!file) record(tally, skip || status === "notrun" ? "skipped" : "passed", id);
}

function visit(element: XmlElement, suites: string[], tally: Tally): void {
  const path = element.name === "testsuite" ? [...suites, element.attributes.name ?? ""] : suites;
  for (const child of elementsOf(element)) {
    if (child.name === "testcase") readCase(child, path, tally);
    else if (child.name === "testsuite" || child.name === "testsuites") visit(child, path, tally);
    else if (child.name === "error" || child.name === "failure") record(tally, "failed", qualify(...path) || "junit");
  }
}

/** Counts the test cases in a JUnit XML file. Rejects anything else, including a file that was cut off. */
export async function readJUnit(xml: string): Promise<TestReport> {
  const { parseXml } = await import("@rgrove/parse-xml");
  // Runners copy control characters from error messages, and XML forbids them.
  const clean = stripVTControlCharacters(xml).replace(/[^\P{Cc}\t\n\r]|&#(?:27|x1b);/giu, "");
  const { root } = parseXml(clean.trimStart());
  if (root?.name !== "testsuites" && root?.name !== "testsuite") throw new Error("Not a JUnit report");
  const tally = newTally();
  visit(root, [], tally);
  return toReport("junit", tally);
}
