export async function demo(_json: boolean | undefined): Promise<void> {}
