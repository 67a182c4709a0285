package backend

// A Run is consecutive positions along an axis of a Remap's result. They read
// positions From, From+Step and so on, with a Step of -1, 0 or 1. A From of Outside reads the constant.
type Run struct{ Len, From, Step int }

// Outside is the From of a run that reads no position.
const Outside = -1

// Runs has, for each axis, the runs that make it up, in order. Those that are not needed are empty.
type Runs [MaxRank][3]Run
