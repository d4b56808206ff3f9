package bench;

import static bench.Spring.BYTES;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.BatchMessageListener;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.listener.MessageListener;
import org.springframework.kafka.transaction.KafkaTransactionManager;

/** Spring Kafka's tasks that write. */
final class SpringSending {
  private static final int STAMPED_BYTES = 200;

  private SpringSending() {}

  /** Is what RetryableTopic sets up, without its annotations: a recoverer, and a second container that waits. */
  static void later(Job job, Meter meter) {
    var producers = Spring.producers(job, Map.of("linger.ms", 0));
    MessageListener<byte[], byte[]> whenDue = record -> {
      long due = record.timestamp() + job.backoffNs() / 1_000_000;
      while (System.currentTimeMillis() < due) {
        LockSupport.parkNanos(MILLISECONDS.toNanos(due - System.currentTimeMillis()));
      }
      meter.returned(record);
    };
    var retries = Spring.container(job, job.retries(), BYTES, BYTES, new DefaultErrorHandler(), whenDue);
    retries.start();
    Spring.listen(job, meter, BYTES, BYTES, Spring.forwardingTo(job.retries(), producers), record -> {
      if (meter.defers(record)) {
        throw Spring.faulty();
      }
    });
    while (meter.awaitsReturns()) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(10));
    }
    retries.stop();
    producers.destroy();
  }

  static void exactlyOnce(Job job, Meter meter) {
    var producers = Spring.producers(job, Map.of("batch.size", 256 << 10, "compression.type", "snappy"));
    producers.setTransactionIdPrefix(job.group());
    var template = new KafkaTemplate<>(producers);
    BatchMessageListener<byte[], byte[]> relay = records -> records.forEach(record -> {
      template.send(job.output(), record.key(), record.value());
      meter.count(record, record.value().length);
    });
    var container = Spring.container(job, job.topic(), BYTES, BYTES, new DefaultErrorHandler(), relay);
    container.getContainerProperties().setKafkaAwareTransactionManager(new KafkaTransactionManager<>(producers));
    container.start();
    meter.await();
    container.stop();
    producers.destroy();
  }

  static void latency(Job job, Meter meter) {
    var producers = Spring.producers(job, Map.of("linger.ms", 0));
    var template = new KafkaTemplate<>(producers);
    MessageListener<byte[], byte[]> arrive = meter::arrived;
    var container = Spring.container(job, job.topic(), BYTES, BYTES, new DefaultErrorHandler(), arrive);
    container.start();
    long start = System.nanoTime();
    for (int i = 0; i < job.total() && !meter.isDone(); i++) {
      LockSupport.parkNanos(start + i * job.paceNs() - System.nanoTime());
      byte[] body = ByteBuffer.allocate(STAMPED_BYTES).putLong(System.nanoTime()).array();
      template.send(job.topic(), i % job.records().length, null, body);
    }
    meter.await();
    container.stop();
    producers.destroy();
  }
}
