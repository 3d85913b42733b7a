import { describeDemands, trustCommand } from "../../project/settings/consent.ts";
import { type Trust, type TrustOptions, trust } from "../../project/settings/trust.ts";
import { say } from "../view/say.ts";

function describe({ file, isOwn, settings }: Trust, { revoke }: TrustOptions): string {
  const own = `Git does not know ${file}, so it is your own, and is obeyed without trust.`;
  if (revoke)
    return isOwn ? own : `${file} is no longer trusted. A run that is live keeps its settings until it stops.`;
  const trusted = settings.filter(({ isTrusted }) => isTrusted);
  const open = settings.filter(({ isTrusted }) => !isTrusted);
  const lines = [
    isOwn && own,
    trusted.length > 0 && `Trusted in ${file}, until they change:\n${describeDemands(trusted)}`,
    trusted.length > 0 && !isOwn && `To take that back: ${trustCommand(file)} --revoke`,
    open.length > 0 && `Not trusted in ${file}:\n${describeDemands(open)}\nTo allow them: ${trustCommand(file)}`,
  ];
  return lines.filter(Boolean).join("\n") || `Nothing in ${file} needs trust.`;
}

export async function giveTrust(files: readonly string[], flags: TrustOptions): Promise<void> {
  for (const file of files.length > 0 ? files : [undefined]) say(describe(await trust({ ...flags, file }), flags));
}
