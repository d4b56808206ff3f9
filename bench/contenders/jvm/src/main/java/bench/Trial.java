package bench;

import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

/** The JVM contenders' side of the contract in Go's package trial. */
final class Trial {
  /** Handles records until the meter has had enough, then commits and returns. */
  interface Task {
    void run(Job job, Meter meter);
  }

  private Trial() {}

  static void serve(Map<String, Task> tasks) throws IOException {
    JsonMapper json = JsonMapper.builder()
        .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
        .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
        .build();
    Job job = json.readValue(System.in, Job.class);
    Task task = Objects.requireNonNull(tasks.get(job.task()), "no task is called " + job.task());

    var meters = new ArrayList<Meter>();
    while (needsRehearsal(job, meters)) {
      meters.add(run(task, job.rehearsal(meters.size())));
    }
    Meter measured = run(task, job);
    meters.add(measured);
    System.out.println(json.writeValueAsString(measured.report(meters.get(0).firstRecord(), Usage.peakRssBytes())));
    System.exit(0); // the parallel consumer leaves idle threads behind
  }

  /** Counts from the first record, since starting up warms nothing that is measured. */
  private static boolean needsRehearsal(Job job, List<Meter> rehearsed) {
    if (rehearsed.isEmpty()) {
      return job.rehearsalNs() > 0;
    }
    return Instant.now().isBefore(rehearsed.get(0).firstRecord().plusNanos(job.rehearsalNs()));
  }

  private static Meter run(Task task, Job job) {
    var meter = new Meter(job);
    task.run(job, meter);
    return meter;
  }

  /** Is the handler of the task that sleeps. */
  static void sleep(Job job) {
    try {
      Thread.sleep(job.sleepNs() / 1_000_000);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
