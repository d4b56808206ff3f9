package bench;

import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.springframework.kafka.KafkaException;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.listener.GenericMessageListener;
import org.springframework.kafka.listener.MessageListener;
import org.springframework.kafka.support.TopicPartitionOffset;
import org.springframework.kafka.support.serializer.JacksonJsonDeserializer;
import org.springframework.util.backoff.FixedBackOff;

/** Spring Kafka at its fastest: a listener set on the container, with no annotations between. */
public final class Spring {
  static final Deserializer<byte[]> BYTES = new ByteArrayDeserializer();
  private static final Deserializer<String> TEXT = new StringDeserializer();

  // One for every run, or a rehearsal would warm up a mapper that is thrown away.
  private static final Deserializer<Order> ORDERS = new JacksonJsonDeserializer<>(Order.class, false);

  private Spring() {}

  public static void main(String[] args) throws IOException {
    Trial.serve(Map.of(
        "drain", Spring::drain,
        "json", Spring::decodeJson,
        "poison", Spring::poison,
        "retry", Spring::retry,
        "sleep", Spring::sleep,
        "later", SpringSending::later,
        "exactly-once", SpringSending::exactlyOnce,
        "latency", SpringSending::latency));
  }

  private static void drain(Job job, Meter meter) {
    listen(job, meter, BYTES, BYTES, new DefaultErrorHandler(), record -> meter.count(record, record.value().length));
  }

  private static void decodeJson(Job job, Meter meter) {
    listen(job, meter, BYTES, ORDERS, new DefaultErrorHandler(), record -> meter.count(record, record.value().amountCents()));
  }

  private static void poison(Job job, Meter meter) {
    var producers = producers(job, Map.of("linger.ms", 0));
    listen(job, meter, BYTES, BYTES, forwardingTo(job.deadLetters(), producers), record -> {
      meter.count(record, record.value().length);
      if (Order.isFaulty(record.value())) {
        throw faulty();
      }
    });
    producers.destroy();
  }

  private static void retry(Job job, Meter meter) {
    var backoff = new FixedBackOff(Duration.ofNanos(job.backoffNs()).toMillis(), 4);
    listen(job, meter, TEXT, BYTES, new DefaultErrorHandler(backoff), record -> {
      if (meter.failsOnce(record)) {
        throw faulty();
      }
      meter.countKeyed(record);
    });
  }

  private static void sleep(Job job, Meter meter) {
    listen(job, meter, TEXT, BYTES, new DefaultErrorHandler(), record -> {
      Trial.sleep(job);
      meter.countKeyed(record);
    });
  }

  static RuntimeException faulty() {
    return new IllegalArgumentException("the order is faulty");
  }

  static DefaultKafkaProducerFactory<byte[], byte[]> producers(Job job, Map<String, Object> tuning) {
    var config = new HashMap<>(tuning);
    config.put("bootstrap.servers", job.brokers());
    return new DefaultKafkaProducerFactory<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Has a record that fails confirmed in the topic, with no retry. */
  static DefaultErrorHandler forwardingTo(String topic, DefaultKafkaProducerFactory<byte[], byte[]> producers) {
    var recoverer = new DeadLetterPublishingRecoverer(
        new KafkaTemplate<>(producers), (record, error) -> new TopicPartition(topic, record.partition()));
    recoverer.setVerifyPartition(false);
    return new DefaultErrorHandler(recoverer, new FixedBackOff(0, 0));
  }

  static <K, V> void listen(Job job, Meter meter, Deserializer<K> keys, Deserializer<V> values,
      DefaultErrorHandler errors, MessageListener<K, V> listener) {
    var container = container(job, job.topic(), keys, values, errors, listener);
    container.start();
    meter.await();
    container.stop();
  }

  static <K, V> ConcurrentMessageListenerContainer<K, V> container(Job job, String topic, Deserializer<K> keys,
      Deserializer<V> values, DefaultErrorHandler errors, GenericMessageListener<?> listener) {
    // Partitions are assigned: in a group, the first consumer to join would take
    // them all, and with a slow handler keep them for the whole time box.
    var properties = new ContainerProperties(IntStream.range(0, job.records().length)
        .mapToObj(partition -> new TopicPartitionOffset(topic, partition))
        .toArray(TopicPartitionOffset[]::new));
    properties.setMessageListener(listener);
    properties.setSyncCommits(false);
    properties.setStopImmediate(true);
    properties.setPollTimeoutWhilePaused(Duration.ofMillis(1)); // the default would add 100 ms to each back-off
    errors.setSeekAfterError(false);
    errors.setLogLevel(KafkaException.Level.DEBUG);

    Map<String, Object> config = job.consumerConfig();
    config.put("max.poll.records", 10_000);
    var container = new ConcurrentMessageListenerContainer<>(new DefaultKafkaConsumerFactory<>(config, keys, values), properties);
    container.setConcurrency(job.workers());
    container.setCommonErrorHandler(errors);
    return container;
  }
}
