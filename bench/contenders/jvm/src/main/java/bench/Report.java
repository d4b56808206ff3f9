package bench;

import java.time.Instant;

/** The report of Go's package trial, which documents the fields. */
record Report(
    Instant first,
    Mark warm,
    Mark end,
    long peakRssBytes,
    long handled,
    long outOfOrder,
    long checksum,
    long failures,
    long[] reached,
    long p50Ns,
    long p99Ns) {

  record Mark(long handled, Instant at, long cpuNs) {}
}
