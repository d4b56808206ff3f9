package bench;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The job of Go's package trial, which documents the fields. */
record Job(
    String task,
    List<String> brokers,
    String topic,
    String group,
    String deadLetters,
    String output,
    String retries,
    long[] records,
    int keys,
    int workers,
    long sleepNs,
    long backoffNs,
    long paceNs,
    long warmUp,
    long coolDown,
    long boxNs,
    long boxWarmUpNs,
    long rehearsalNs,
    String scratch) {

  long total() {
    return Arrays.stream(records).sum();
  }

  /** Returns the same work, with effects that nothing checks. */
  Job rehearsal(int number) {
    return new Job(task, brokers, paceNs > 0 ? scratch : topic, group + "-rehearsal-" + number, scratch, scratch, scratch,
        records, keys, workers, sleepNs, backoffNs, paceNs, warmUp, coolDown, rehearsalNs, 0, 0, scratch);
  }

  Map<String, Object> consumerConfig() {
    return new HashMap<>(Map.of(
        "bootstrap.servers", brokers,
        "group.id", group,
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false,
        "receive.buffer.bytes", -1));
  }
}
