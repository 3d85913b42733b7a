import orders from "../orchestrator/orders/definitions.ts";
import type { Places } from "../orchestrator/orders/types.ts";
import type { Button } from "../protocols/report/account.ts";

/** The orders that the page offers in one place, as things stand. */
export function buttonsAt<Place extends keyof Places>(place: Place, subject: Places[Place]): Button[] {
  const target = "id" in subject ? subject.id : undefined;
  const buttons = [...orders].flatMap(([name, { usage, offers, shortcut }]) => {
    const offer = offers[place]?.(subject);
    if (!offer || offer.when === false) return [];
    const key = place === "header" || place === "feature" ? shortcut?.[0] : undefined;
    return { name, place, target, shortcut: key, isTextOptional: usage.endsWith("]"), ...offer };
  });
  return buttons.sort((a, b) => Number(a.isLast ?? false) - Number(b.isLast ?? false));
}
