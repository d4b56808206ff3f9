package bench;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import bench.Report.Mark;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The meter of Go's package trial, which explains the design. */
final class Meter {
  private static final int STRIDE = 256;
  /** Longs from one partition's count to the next, so that they share no cache line. */
  private static final int SPACING = 16;

  private static class Lane {
    long reached, failed, outOfOrder, failures, checksum;
  }

  private static final class PaddedLane extends Lane {
    long p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15;
  }

  private final Job job;
  private final long total;
  private final Lane[] lanes;
  private final AtomicLongArray handled;
  private final CompletableFuture<Void> done = new CompletableFuture<>();
  private final AtomicLong returnedIds = new AtomicLong(), away = new AtomicLong();
  private final List<Long> latencies = new ArrayList<>();
  private Mark first, warm, end;

  Meter(Job job) {
    this.job = job;
    int partitions = job.records().length;
    total = job.total();
    handled = new AtomicLongArray(partitions * SPACING);
    lanes = job.keys() > 0
        ? Stream.generate(Lane::new).limit(job.keys()).toArray(Lane[]::new)
        : Stream.generate(PaddedLane::new).limit(partitions).toArray(Lane[]::new);
  }

  /** Notes a handled record of a job in partition order, and adds value to the checksum. */
  void count(ConsumerRecord<?, ?> record, long value) {
    count(lanes[record.partition()], record, value);
  }

  void countKeyed(ConsumerRecord<String, ?> record, long value) {
    count(lanes[Order.customerOf(record.key())], record, value);
  }

  void countKeyed(ConsumerRecord<String, byte[]> record) {
    countKeyed(record, record.value().length);
  }

  /** Returns true the first time that it sees a faulty order. */
  boolean failsOnce(ConsumerRecord<String, byte[]> record) {
    if (!Order.isFaulty(record.value())) {
      return false;
    }
    Lane lane = lanes[Order.customerOf(record.key())];
    if (record.offset() < lane.failed) {
      return false;
    }
    lane.failed = record.offset() + 1;
    lane.failures++;
    return true;
  }

  /** Counts an order, or returns true for one that must go through the retry topic. */
  boolean defers(ConsumerRecord<?, byte[]> record) {
    if (!Order.isDeferred(record.value())) {
      count(record, Order.idOf(record.value()));
      return false;
    }
    Lane lane = lanes[record.partition()];
    lane.reached = record.offset() + 1;
    lane.failures++;
    away.incrementAndGet();
    return true;
  }

  void returned(ConsumerRecord<?, byte[]> record) {
    returnedIds.addAndGet(Order.idOf(record.value()));
    advance(record.partition());
    away.decrementAndGet();
  }

  boolean awaitsReturns() {
    return away.get() > 0;
  }

  /** Counts a record whose body starts with the time at which it was sent. */
  void arrived(ConsumerRecord<?, byte[]> record) {
    long took = System.nanoTime() - ByteBuffer.wrap(record.value()).getLong();
    synchronized (this) {
      latencies.add(took);
    }
    count(record, record.value().length);
  }

  private long percentile(int percent) {
    var steady = latencies.stream().skip(latencies.size() / 5).sorted().toList();
    return steady.isEmpty() ? 0 : steady.get(steady.size() * percent / 100);
  }

  boolean isDone() {
    return done.isDone();
  }

  /** Notes a handled record of a job that has one partition. */
  void countKeyed(int customer, long offset, long value) {
    count(lanes[customer], 0, offset, value);
  }

  private void count(Lane lane, ConsumerRecord<?, ?> record, long value) {
    count(lane, record.partition(), record.offset(), value);
  }

  private void count(Lane lane, int partition, long offset, long value) {
    if (offset < lane.reached) {
      lane.outOfOrder++;
    }
    lane.reached = offset + 1;
    lane.checksum += value;
    advance(partition);
  }

  private void advance(int partition) {
    long n = handled.incrementAndGet(partition * SPACING);
    if (n % STRIDE == 1 || n == job.records()[partition]) {
      look(0);
    }
  }

  /** Makes the marks that are due, given that at least so much of the time box has passed. */
  private synchronized void look(long elapsedNs) {
    if (first == null) {
      first = mark();
      if (job.boxNs() > 0) {
        lookAfter(job.boxWarmUpNs());
        lookAfter(job.boxNs());
      }
    }
    long count = handled();
    if (warm == null && (count >= job.warmUp() || elapsedNs > 0)) {
      warm = mark();
    }
    boolean over = count >= total || elapsedNs > job.boxWarmUpNs();
    if (end == null && (count >= job.coolDown() || over)) {
      end = mark();
    }
    if (over) {
      done.complete(null);
    }
  }

  private void lookAfter(long ns) {
    CompletableFuture.delayedExecutor(ns, NANOSECONDS, Runnable::run).execute(() -> look(ns));
  }

  private Mark mark() {
    return new Mark(handled(), Instant.now(), Usage.cpuNs());
  }

  private long handled() {
    long sum = 0;
    for (int i = 0; i < handled.length(); i += SPACING) {
      sum += handled.get(i);
    }
    return sum;
  }

  /** Waits until the job's last record is counted or its time box ends. */
  void await() {
    done.join();
  }

  synchronized Instant firstRecord() {
    return first.at();
  }

  /** Returns what was counted. Call it after the last count has returned. */
  synchronized Report report(Instant firstRecord, long peakRssBytes) {
    return new Report(firstRecord, warm, end, peakRssBytes, handled(),
        Arrays.stream(lanes).mapToLong(lane -> lane.outOfOrder).sum(),
        Arrays.stream(lanes).mapToLong(lane -> lane.checksum).sum() + returnedIds.get(),
        Arrays.stream(lanes).mapToLong(lane -> lane.failures).sum(),
        Arrays.stream(lanes).mapToLong(lane -> lane.reached).toArray(),
        percentile(50), percentile(99));
  }
}
