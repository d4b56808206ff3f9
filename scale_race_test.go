//go:build race

package hearken_test

// scale divides the size of the largest tests, which the race detector slows tenfold.
const scale = 10
