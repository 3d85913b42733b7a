import { expect, test } from "vitest";
import { splitInlineTests, withInlineTestsOf } from "../../../project/source/inline-tests.ts";

test("tests inside a Rust file are told from its code, whatever braces their text holds", () => {
  const tests = [
    '#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { f(\'}\', "}", r#"\n}"#); } // }\n}',
    "#[should_panic]\n#[test]\nfn b<'a>() {}",
  ];
  const code = ["fn f() {}\n#[cfg(test)]\nmod more;\n#[cfg(test)]\nfn helper() {}\n", "\nfn g() {}\n"];
  expect(splitInlineTests(code[0] + tests[0] + code[1] + tests[1])).toEqual({ code: [...code, ""], tests });
  const nested = (body, expected) => `mod a {\n    ${body}\n    #[test]\n    fn t() { ${expected} }\n}\n`;
  expect(withInlineTestsOf(nested("old", 6), nested("new", 5))).toBe(nested("new", 6));
});
