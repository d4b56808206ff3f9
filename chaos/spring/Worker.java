import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.MessageListener;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.kafka.support.converter.ConversionException;

/** The worker of worker.go on Spring Kafka, with the default container and error handler. */
public record Worker(String id, OutputStream journal) implements MessageListener<String, String> {
  private static final Pattern JOB = Pattern.compile("\\{\"number\":(\\d+),\"failures\":(-?\\d+)}");
  private static final int FAILS_PERMANENTLY = -1;
  private static final int DEFAULT_ATTEMPTS = 10;
  private static final int LINE_SIZE = 64;

  /** Takes the worker's id, the seeds, the topic and the journal's path. */
  public static void main(String[] args) throws IOException {
    var worker = new Worker(args[0], new FileOutputStream(args[3], true));
    var properties = new ContainerProperties(args[2]);
    properties.setMessageListener(worker);
    properties.setDeliveryAttemptHeader(true);
    Map<String, Object> config = Map.of(
        "bootstrap.servers", args[1],
        "group.id", args[2] + "-workers",
        "auto.offset.reset", "earliest",
        "session.timeout.ms", 3000,
        "heartbeat.interval.ms", 300,
        "fetch.max.wait.ms", 50); // each retry seeks, and would wait for the fetch under way
    var consumers = new DefaultKafkaConsumerFactory<>(config, new StringDeserializer(), new StringDeserializer());
    var container = new ConcurrentMessageListenerContainer<>(consumers, properties);
    container.setConcurrency(4);
    container.start();
    while (container.getAssignedPartitions().isEmpty()) {
      LockSupport.parkNanos(10_000_000);
    }
    worker.note("ready", "0");
    System.in.readAllBytes();
    System.exit(1);
  }

  @Override
  public void onMessage(ConsumerRecord<String, String> record) {
    var job = JOB.matcher(record.value()).results().findFirst().orElseThrow();
    String number = job.group(1);
    int failures = Integer.parseInt(job.group(2));
    int attempt = ByteBuffer.wrap(record.headers().lastHeader(KafkaHeaders.DELIVERY_ATTEMPT).value()).getInt();
    note("began", number);
    LockSupport.parkNanos(1_000_000);
    if (failures == FAILS_PERMANENTLY) {
      note("gave-up", number);
      throw new ConversionException("planned failure", null); // fatal, so not retried
    }
    if (attempt <= failures) {
      note(attempt < DEFAULT_ATTEMPTS ? "failed" : "gave-up", number);
      throw new IllegalStateException("planned failure");
    }
    note("succeeded", number);
  }

  private void note(String event, String number) {
    String line = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) + " " + id + " " + event + " " + number;
    try {
      journal.write((line + " ".repeat(LINE_SIZE - 1 - line.length()) + "\n").getBytes(StandardCharsets.US_ASCII));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
