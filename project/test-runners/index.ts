import { bunAndDeno } from "./bun-deno.ts";
import { c } from "./c.ts";
import { go } from "./go.ts";
import { jvm } from "./jvm.ts";
import { node } from "./node/runners.ts";
import { perl } from "./perl.ts";
import { python } from "./python/runners.ts";
import { rust } from "./rust.ts";

export const RUNNERS = [...node, ...bunAndDeno, ...rust, ...go, ...python, ...jvm, ...c, ...perl];
