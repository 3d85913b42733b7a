import { codeOf, Refusal } from "../protocols/errors.ts";

/** Loads a part of Coppice whose packages only some users have. */
export const loadOptional = <Module>(loading: Promise<Module>, packages: string): Promise<Module> =>
  loading.catch((error) => {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Refusal(
      `This needs packages that are not installed. Install them where Coppice is, such as: npm install --global ${packages}`,
    );
  });
