import orders from "../orchestrator/orders/definitions.ts";
import type { Offers, Places } from "../orchestrator/orders/types.ts";
import type { Button } from "../protocols/report/account.ts";

/** The orders that the page offers in one place, as things stand. */
export function buttonsAt<Place extends keyof Places>(place: Place, subject: Places[Place]): Button[] {
  const target = "id" in subject ? subject.id : undefined;
  const buttons = [...orders].flatMap(([name, order]) => {
    const offer = (order as Offers)[place]?.(subject);
    if (!offer || offer.when === false) return [];
    const shortcut = place === "inHeader" || place === "onFeature" ? order.shortcut?.[0] : undefined;
    return { name, place, target, shortcut, isTextOptional: order.usage.endsWith("]"), ...offer };
  });
  return buttons.sort((a, b) => Number(a.isLast ?? false) - Number(b.isLast ?? false));
}
