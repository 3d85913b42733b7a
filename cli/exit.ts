export const EXIT = { allPass: 0, someDoNot: 1, refused: 2, paused: 3, stoppedWatching: 130 };
