import { z } from "zod";

/** The initializer gives every task a check in one reply, which bounds their number. */
export const MAX_TASKS = 500;

/** An entry of another tool's task file. The initializer makes a feature of it by adding a check. */
export const taskSchema = z.object({
  /** Unique, and fit to be a feature's id. */
  id: z.string(),
  title: z.string(),
  description: z.string(),
  steps: z.array(z.string()),
  dependsOn: z.array(z.string()),
  /** The file says that it is done, which is a claim. */
  markedDone: z.boolean(),
});
export type Task = z.output<typeof taskSchema>;

export interface TaskFile {
  /** What the file says about the work as a whole. It may be empty. */
  context: string;
  /** In the order in which they should be built. */
  tasks: Task[];
  /** What was left out, and why. */
  notices: string[];
}
