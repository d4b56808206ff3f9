package bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.concurrent.CompletableFuture;

/**
 * Tells a meter of a queue's orders, as Go's Meter.CountOrder does. Several consumers keep no
 * order, so theirs are put back in it: only that each is handled once is checked.
 */
final class QueueTally {
  private static final int FIRST_ID = 1_000_000_000;
  private static final int ID_START = "{\"id\":".length(), ID_DIGITS = 10;
  private static final int CUSTOMER_START = ID_START + ID_DIGITS + ",\"customer\":\"customer-".length(), CUSTOMER_DIGITS = 6;

  private final Meter meter;
  private final boolean ordered;
  private final byte[][] early; // by place
  private final CompletableFuture<Void> complete = new CompletableFuture<>();
  private int next;

  QueueTally(Job job, Meter meter) {
    this.meter = meter;
    ordered = job.workers() == 1;
    early = new byte[ordered ? 0 : (int) job.total()][];
  }

  /** Returns a body that has an order's id, customer and chance of being faulty. */
  static byte[] standIn(int place, int customers) {
    String customer = Integer.toString(1_000_000 + place % customers).substring(1);
    return ("{\"id\":" + (FIRST_ID + place) + ",\"customer\":\"customer-" + customer + "\",\"faulty\":" + (place % 100 == 0) + "}")
        .getBytes(US_ASCII);
  }

  void count(byte[] body) {
    if (ordered) {
      tell(body);
    } else {
      reorder(body);
    }
  }

  private synchronized void reorder(byte[] body) {
    int place = placeOf(body);
    if (place < next || early[place] != null) {
      tell(body); // a repeat, which the audit will find
      return;
    }
    early[place] = body;
    while (next < early.length && early[next] != null) {
      tell(early[next]);
      early[next++] = null;
    }
    if (next == early.length) {
      complete.complete(null);
    }
  }

  private void tell(byte[] body) {
    meter.countKeyed(number(body, CUSTOMER_START, CUSTOMER_DIGITS), placeOf(body), body.length);
  }

  /** Waits for the run's end. Several consumers finish the queue, since only an acked prefix can be audited. */
  void await() {
    meter.await();
    if (!ordered) {
      complete.join();
    }
  }

  private static int placeOf(byte[] body) {
    return number(body, ID_START, ID_DIGITS) - FIRST_ID;
  }

  private static int number(byte[] body, int start, int digits) {
    int n = 0;
    for (int i = start; i < start + digits; i++) {
      n = n * 10 + body[i] - '0';
    }
    return n;
  }
}
